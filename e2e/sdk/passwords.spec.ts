import { millionPasswords, once, passwordList } from "../support/data.js";
import { check, expect, test } from "../support/page.js";
import { outline, type Reply, routes, Site } from "../support/site.js";

const PHRASE = "ochre walrus hums beside the ninth lighthouse";

test("the million passwords have their ranks", async ({ page, open }) => {
  const site = await Site.serve([millionPasswords()]);
  await open(site);
  for (const [password, rank] of Object.entries({ 123456: 1, Password1: 3068, "P@ssw0rd": 15_407 })) {
    expect(await page.evaluate(check, password)).toEqual({ breached: true, count: null, rank });
  }
  expect(await page.evaluate(check, PHRASE)).toEqual({ breached: false, count: null, rank: null });
  expect(routes(site.exchanges)).toEqual(["datasets", "query", "query", "query", "query"]);
  expect(site.downloads.filter((path) => path.startsWith("/sdk/"))).toEqual(["/sdk/index.js", "/sdk/wasm/packed.wasm"]);
});

test("a hit, a miss and a repeat look the same, and share no ciphertext", async ({ page, open }) => {
  const site = await Site.serve([millionPasswords()]);
  const visit = (...passwords: string[]) =>
    site.capture(async () => {
      await open(site);
      for (const password of passwords) await page.evaluate(check, password);
    });
  const hits = await visit("P@ssw0rd", "P@ssw0rd");
  const misses = await visit(PHRASE, "x");
  expect(routes(hits)).toEqual(["datasets", "query", "query"]);
  expect(outline(misses)).toEqual(outline(hits));

  // Past the header, which names the dataset's shape, no 8 bytes of one query are anywhere in the other.
  const [first, second] = hits.slice(1).map(({ body }) => body.subarray(36)) as [Buffer, Buffer];
  const windows = (bytes: Buffer) => Array.from({ length: bytes.length - 7 }, (_, at) => bytes.readBigUInt64LE(at));
  const seen = new Set(windows(first));
  expect(seen.size).toBeGreaterThan(5000);
  expect(windows(second).filter((window) => seen.has(window))).toEqual([]);
});

test("a failing server gives an error, never an answer", async ({ page, open }) => {
  const site = await Site.serve([once(passwordList())]);
  await open(site);
  let earlier: Buffer = Buffer.alloc(0);
  site.spoil("query", (body) => {
    earlier = body;
    return { body };
  });
  expect(await page.evaluate(check, "hunter2")).toMatchObject({ breached: true });

  const flipped = (body: Buffer, at: number) => ({ body: body.map((byte, index) => byte ^ Number(index === at)) });
  const failures: [string, string, (body: Buffer) => Reply][] = [
    ["status 500", "server-error", () => ({ status: 500, body: "<h1>Oops</h1>" })],
    ["an empty answer", "invalid-answer", () => ({ body: "" })],
    ["a truncated answer", "invalid-answer", (body) => ({ body: body.subarray(0, -1) })],
    ["an answer too long", "invalid-answer", (body) => ({ body: Buffer.concat([body, body]) })],
    ["a flipped bit in the header", "invalid-answer", (body) => flipped(body, 5)],
    ["a flipped bit in the middle", "invalid-answer", (body) => flipped(body, body.length >> 1)],
    ["another query's answer", "invalid-answer", () => ({ body: earlier })],
  ];
  for (const [failure, code, change] of failures) {
    site.spoil("query", change);
    for (const password of ["hunter2", PHRASE]) {
      const sent = await site.capture(async () => {
        expect(await page.evaluate(check, password), failure).toMatchObject({ code });
      });
      expect(routes(sent), failure).toEqual(["query"]);
    }
  }

  site.intercept = undefined;
  expect(await page.evaluate(check, "hunter2")).toMatchObject({ breached: true });
  await site.server.stop();
  expect(await page.evaluate(check, "hunter2")).toMatchObject({ code: "network" });
});

test("an audit of 1,000 entries sends the same whether all are breached or none", async ({ page, open }) => {
  const leaked = Array.from({ length: 5000 }, (_, at) => `leaked-${at}`);
  const site = await Site.serve([once(passwordList(leaked, ["--batch", "256"]))]);
  async function audit(passwordOf: (at: number) => string) {
    const rows = Array.from({ length: 1000 }, (_, at) => `Site ${at},https://site${at}.example,me,${passwordOf(at)},`);
    await open(site);
    site.reset();
    const outcome = await page.evaluate(
      async (csv) => {
        const { entries } = await sdk.readVaultExport(new File([csv], "passwords.csv"));
        const progress: number[] = [];
        const results = await client.audit(entries, {
          onProgress: ({ stage, done }) => stage === "lookup" && progress.push(done),
        });
        return { results, progress };
      },
      ["name,url,username,password,note", ...rows].join("\r\n"),
    );
    return { ...outcome, sent: outline(site.exchanges) };
  }

  // The last entry repeats the first.
  const all = await audit((at) => `leaked-${(at % 999) * 5}`);
  expect(all.results).toEqual(
    Array.from({ length: 1000 }, (_, at) => ({
      ...{ breached: true, count: null, rank: (at % 999) * 5 + 1 },
      reusedWith: at % 999 === 0 ? [999 - at] : [],
    })),
  );
  expect(all.progress).toEqual([1000]);

  const none = await audit((at) => `private-${at}`);
  expect(none.results).toEqual(Array(1000).fill({ breached: false, count: null, rank: null, reusedWith: [] }));
  expect(none.sent).toEqual(all.sent);
  // So small a table takes all four batches in one request.
  expect(none.sent.map(({ route }) => route)).toEqual(["datasets", "query"]);
});
