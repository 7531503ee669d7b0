import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import {
  allowEngines,
  checkPassword,
  FOUND,
  getText,
  QUESTIONS,
  type Question,
  questionDatasets,
} from "../../node/module-questions.js";
import { passwordList } from "../../support/data.js";
import { buildDataset, root, type Server, scratchFolder } from "../../support/server.js";
import { routes, Site } from "../../support/site.js";
import { aim } from "../../support/snippets.js";
import { projectWithSdk } from "./project.js";
import { bundleWorker, OLDEST_DATE, serveWorker, uploadedFiles } from "./workerd.js";

const project = projectWithSdk();
const times = <T>(count: number, action: () => Promise<T>) => Promise.all(Array.from({ length: count }, action));

let site: Site;
beforeAll(async () => {
  site = await Site.serve(await questionDatasets());
});
beforeEach(() => site.reset());
afterAll(Site.stopAll);

test("the manual's Worker runs, and uploads little beside its one file", async () => {
  const manual = readFileSync(join(root, "docs/sdk.md"), "utf8");
  const [, code = ""] = /# Cloudflare Workers[\s\S]*?```ts\n([\s\S]*?)```/.exec(manual) ?? [];
  writeFileSync(join(project, "manual.ts"), aim({ language: "ts", code, place: "docs/sdk.md" }, site.url));
  const folder = await bundleWorker(project, "manual.ts", site.url);
  expect(uploadedFiles(folder).sort()).toEqual([expect.stringMatching(/packed\.wasm$/), "manual.js"]);
  expect(readFileSync(join(folder, "manual.js")).length).toBeLessThan(100_000);

  const { url, stop } = await serveWorker(folder, OLDEST_DATE);
  onTestFinished(stop);
  const check = async (body: string) => (await fetch(url, { method: "POST", body })).json();
  expect(await Promise.all([check("hunter2"), check("other")])).toEqual([{ breached: true }, { breached: false }]);
});

describe.each([
  ["at the oldest date", OLDEST_DATE, {}],
  [
    "at a date that has Node's API, from a bundler that takes the package's ordinary build",
    "2026-12-01",
    { WRANGLER_BUILD_CONDITIONS: "browser" },
  ],
])("%s", (_, date, settings) => {
  let worker: Server;
  beforeAll(async () => {
    worker = await serveWorker(await bundleWorker(project, "cloudflare.js", site.url, settings), date);
  });
  afterAll(() => worker?.stop());

  /** A new client inside the Worker. Each question to it is a request of its own. */
  function connect(file: string | undefined, more = {}) {
    const client = { id: randomUUID(), file, options: { url: site.url, allowEngines, ...more } };
    return async (question?: Question, signal?: AbortSignal): Promise<unknown> => {
      const body = JSON.stringify({ ...client, question });
      return (await fetch(worker.url, { method: "POST", body, signal })).json();
    };
  }

  test("each file answers its questions", async () => {
    for (const [file, question, answer] of QUESTIONS) {
      expect.soft([question, await connect(file)(question)]).toMatchObject([question, answer]);
    }
  });

  test("the other entry points work", async () => {
    expect(await connect("packed")()).toEqual([1, 1, true]);
  });

  test("a wrong set-up gets advice that holds here", async () => {
    const advice = (code: string, words: string) => ({ code, message: expect.stringContaining(words) });
    expect(await connect(undefined)(getText("plain"))).toEqual(advice("wasm-blocked", "unasked/wasm/packed.wasm"));
    expect(await connect("packed")(getText("frodo"))).toEqual(advice("wasm-unavailable", "unasked/wasm/hinted.wasm"));
    const threaded = connect("packed", { worker: true });
    expect(await threaded(getText("plain"))).toEqual(advice("worker-unavailable", "leave worker out"));
  });

  test("requests that come together share one set-up, and each gets its own answer", async () => {
    const ask = connect("hinted");
    const keys = Array.from({ length: 40 }, (_, at) => (at % 2 ? "café" : `absent ${at}`));
    const found = keys.map((key) => ask({ dataset: "frodo", method: "getMany", args: [[key]] }));
    const isFound = (await Promise.all(found)).map((values) => (values as unknown[])[0] !== null);
    expect(isFound).toEqual(keys.map((key) => key === "café"));
    expect(await ask(getText("frodo"))).toBe("open");
    const queries = site.exchanges.filter(({ route }) => route === "query");
    expect(new Set(queries.map(({ body }) => body.toString("hex"))).size).toBe(41);
    // One manifest and one hint, and on a busy machine one more for each second that either takes.
    expect(site.exchanges.length - 41).toBeLessThan(10);
  });

  test.each(["frodo", "hint", "query"])(
    "a request that is cancelled on the route %s holds up no other",
    async (held) => {
      const ask = connect("hinted");
      site.intercept = ({ route }, forward) => (route === held ? new Promise(() => {}) : forward());
      const controller = new AbortController();
      // More than a client runs at once elsewhere.
      const count = held === "query" ? 40 : 1;
      const cancelled = times(count, () => ask(getText("frodo"), controller.signal).catch(({ name }) => name));
      const arrived = () => routes(site.exchanges).filter((route) => route === held).length;
      await expect.poll(arrived, { timeout: 30_000 }).toBe(count);
      site.intercept = undefined;
      const waiting = times(3, () => ask(getText("frodo")));
      controller.abort();
      expect(await cancelled).toEqual(Array(count).fill("AbortError"));
      expect(await waiting).toEqual(Array(3).fill("open"));
    },
  );

  test("a hint that is slow to come may be fetched twice, and does no harm", async () => {
    const ask = connect("hinted");
    site.spoil("hint", (body) => sleep(1500, { body }));
    expect(await times(4, () => ask(getText("frodo")))).toEqual(Array(4).fill("open"));
  });

  test("while the server is down the requests fail together, and afterwards the client works", async () => {
    const ask = connect("packed");
    site.intercept = () => ({ status: 503, body: "" });
    const errors = await times(20, () => ask(checkPassword("hunter2")));
    expect(errors).toMatchObject(Array(20).fill({ code: "server-error" }));
    // Each on its own would try four times.
    expect(site.exchanges.length).toBeLessThan(40);
    site.intercept = undefined;
    expect(await ask(checkPassword("hunter2"))).toEqual(FOUND);
  });

  test("a rebuilt dataset needs nothing from the caller", async () => {
    const folder = scratchFolder();
    const changing = await Site.serve([buildDataset({ ...passwordList(["first"]), folder })]);
    const ask = connect("hinted", { url: changing.url });
    expect(await ask(checkPassword("hunter2"))).toMatchObject({ breached: false });
    await changing.rebuild("passwords", () =>
      buildDataset({ ...passwordList(undefined, ["--engine=simple"]), folder }),
    );
    expect(await times(8, () => ask(checkPassword("hunter2")))).toEqual(Array(8).fill(FOUND));
  });
});
