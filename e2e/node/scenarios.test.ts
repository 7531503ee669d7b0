// The native client passes the same file, in server/tests/integration/scenarios.rs.
import { createClient } from "unasked";
import { afterAll, beforeAll, expect, test } from "vitest";
import scenarios from "../scenarios.json" with { type: "json" };
import { once, table } from "../support/data.js";
import { type Reply, routes, Site } from "../support/site.js";

type Fault = null | string | { status: number; retryAfter?: number };
interface Scenario {
  name: string;
  dataset?: string;
  faults?: Record<string, Fault[] | undefined>;
  calls: { keys?: number; padTo?: number; requests: string; error?: string }[];
}

let site: Site;

beforeAll(async () => {
  const engines = { plain: "packed", hinted: "frodo", keyed: "sealpir" };
  // Enough rows that `sealpir` needs evaluation keys.
  const rows = Array.from({ length: 1500 }, (_, at): [string, string] => (at ? [`${at}`, `${at}`] : ["a", "1"]));
  const flags = ["--layout=buckets", "--optimize=bytes"];
  site = await Site.serve(
    Object.entries(engines).map(([name, engine]) => once(table(name, rows, ["--engine", engine, ...flags]))),
  );
});
afterAll(Site.stopAll);

function spoil(fault: Fault | undefined, reply: Reply & { body: Buffer }): Reply {
  if (!fault) return reply;
  if (fault === "cut") throw new Error("the connection breaks");
  if (fault === "damaged") return { body: reply.body.map((byte, at) => (at === 30 ? ~byte : byte)) };
  if (typeof fault === "string") return { status: 409, body: JSON.stringify({ code: fault, detail: "" }) };
  return { status: fault.status, headers: fault.retryAfter ? { "retry-after": `${fault.retryAfter}` } : {}, body: "" };
}

test.each(scenarios as Scenario[])("$name", async ({ dataset = "plain", faults = {}, calls }) => {
  const left = structuredClone(faults);
  site.intercept = async ({ route }, forward) => spoil(left[route]?.shift(), await forward());
  const client = createClient({ url: site.url, allowEngines: ["sealpir"], worker: false });
  for (const { keys = 1, padTo, requests, error } of calls) {
    site.exchanges = [];
    const outcome = await client
      .dataset(dataset)
      .getMany(Array(keys).fill("a"), { padTo })
      .catch(({ code, safeToRetry }) => ({ code, safeToRetry }));
    expect(outcome).toEqual(error ? { code: error, safeToRetry: true } : Array(keys).fill(Uint8Array.of(49)));
    expect(routes(site.exchanges).join(" ").replaceAll(dataset, "manifest")).toBe(requests);
  }
});

// Replicas look for a new version once a second, so they may refuse each other's manifests that long.
test("a lookup outlasts replicas that disagree", async () => {
  let firstQuery: number | undefined;
  site.intercept = async ({ route }, forward) => {
    if (route !== "query") return forward();
    firstQuery ??= performance.now();
    return spoil(performance.now() - firstQuery < 1000 ? "stale-shape" : null, await forward());
  };
  expect(await createClient({ url: site.url }).dataset("plain").getText("a")).toBe("1");
});
