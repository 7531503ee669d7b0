// The SDK and the command line, through a real nginx with deploy/nginx.conf.
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type ClientOptions, createClient } from "unasked";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { fetchTrusting } from "../cluster/https.js";
import { credentials, once, passwordList } from "../support/data.js";
import { type Nginx, startNginx } from "../support/nginx.js";
import { binary, type Server, scratchFolder, startServer } from "../support/server.js";

/** nginx's default limit on a request's body. */
const MIB = 1 << 20;
const LISTED = Array.from({ length: 1_000_000 }, (_, at) => `listed-${at}`);

let server: Server;
let nginx: Nginx;
beforeAll(async () => {
  const specs = [
    // These flags make a query about as large as one for all of Pwned Passwords, so that eight exceed the limit.
    passwordList(LISTED, ["--layout=cuckoo", "--optimize=time", "--no-ledger"]),
    passwordList(LISTED.slice(0, 300_000), ["--engine=mulpir"], "large-keys"),
    credentials("credentials", ["--slow-hash-memory=8KiB"]),
  ];
  const flags = ["--trusted-proxy=127.0.0.1", "--oprf-rate-limit=1/day"];
  server = await startServer(await Promise.all(specs.map(once)), flags);
  nginx = await startNginx(server);
});
afterAll(() => Promise.all([nginx?.stop(), server?.stop()]));

const client = (options: Partial<ClientOptions> = {}) => createClient({ url: nginx.url, worker: false, ...options });

/** Every third password of a vault is listed. */
const vault = (size: number) =>
  Array.from({ length: size }, (_, at) => ({ password: `${at % 3 === 0 ? "listed" : "safe"}-${at}` }));
const verdicts = (size: number) => vault(size).map(({ password }) => ({ breached: password.startsWith("listed") }));

/** Runs a lookup of the command line over TLS. */
function ask({ secureUrl, certificate }: Nginx, args: string[], input = "") {
  const access = ["--url", secureUrl, "--ca-file", certificate.cert, "--json"];
  const { status, stdout, stderr } = spawnSync(binary, [...args, ...access], { input, encoding: "utf8" });
  const lines = stdout.split("\n").filter(Boolean);
  return { status, stderr, results: lines.map((line) => JSON.parse(line)) };
}

test("nginx keeps its default limit, and passes on only the sub-path", async () => {
  const post = (bytes: number) =>
    fetch(`${nginx.url}/v1/datasets/absent/query`, { method: "POST", body: Buffer.alloc(bytes) });
  expect((await post(MIB)).status).not.toBe(413);
  expect((await post(MIB + 1)).status).toBe(413);
  expect((await fetch(new URL("/v1/datasets", nginx.url))).status).toBe(404);
});

test.each(["", "/"])("single checks work with %j after the sub-path", async (end) => {
  const sdk = client({ url: nginx.url + end });
  expect(await sdk.checkPassword("listed-41", { dataset: "passwords" })).toMatchObject({ breached: true, rank: 42 });
  expect(await sdk.checkPassword("safe", { dataset: "passwords" })).toMatchObject({ breached: false });
  const checked = ask(
    { ...nginx, secureUrl: nginx.secureUrl + end },
    ["check", "--dataset=passwords"],
    "listed-41\nsafe\n",
  );
  expect(checked).toMatchObject({ status: 1, results: [{ breached: true, rank: 42 }, { breached: false }] });
});

describe.each([8, 25, 300])("an audit of %i passwords", (size) => {
  test("works from the SDK", async () => {
    let uploaded = 0;
    const sdk = client({ onLookup: ({ uploadBytes }) => (uploaded += uploadBytes) });
    expect(await sdk.audit(vault(size), { dataset: "passwords" })).toMatchObject(verdicts(size));
    expect(uploaded, "one request for the whole audit would have been refused").toBeGreaterThan(MIB);
  });

  test("works from the command line", () => {
    const file = join(scratchFolder(), "vault.csv");
    const rows = vault(size).map(({ password }) => `https://example.org,ann,${password}\n`);
    writeFileSync(file, `url,username,password\n${rows.join("")}`);
    const { stderr, ...audited } = ask(nginx, ["audit", "--dataset=passwords", file]);
    expect(audited, stderr).toMatchObject({ status: 1, results: verdicts(size) });
  });
});

test("an upload that cannot be split is an error, until the limit is raised", async () => {
  const check = ({ url }: Nginx) =>
    client({ url, allowEngines: ["mulpir"] }).checkPassword("listed-41", { dataset: "large-keys" });
  const args = ["check", "--dataset=large-keys", "--allow-engine=mulpir"];
  await expect(check(nginx)).rejects.toMatchObject({ status: 413 });
  expect(ask(nginx, args, "listed-41\n")).toEqual({ status: 2, stderr: expect.stringContaining("413"), results: [] });

  const raised = await startNginx(server, { "# client_max_body_size": "client_max_body_size" });
  try {
    expect(await check(raised)).toMatchObject({ breached: true });
    expect(ask(raised, args, "listed-41\n")).toMatchObject({ status: 1, results: [{ breached: true }] });
  } finally {
    await raised.stop();
  }
});

// Other systems have only one loopback address.
test.runIf(process.platform === "linux")("each client has its own allowance, whatever it claims to be", async () => {
  const checkFrom = (address: string, headers = {}) =>
    client({ url: nginx.secureUrl, fetch: fetchTrusting(nginx.certificate, address), headers }).checkCredential(
      "alice@example.org",
      "hunter2",
    );
  expect(await checkFrom("127.0.0.2")).toEqual({ breached: true });
  await expect(checkFrom("127.0.0.2", { "x-forwarded-for": "192.0.2.1" })).rejects.toMatchObject({
    code: "rate-limited",
  });
  expect(await checkFrom("127.0.0.3")).toEqual({ breached: true });
});
