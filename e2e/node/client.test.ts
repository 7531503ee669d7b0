import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { createClient, type Lookup, UnaskedError } from "unasked";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { countedPasswords, once, passwordList, table } from "../support/data.js";
import { buildDataset, scratchFolder, startServer, unasked } from "../support/server.js";
import { outline, routes, Site } from "../support/site.js";

const WORDS: [string, string][] = [
  ["lattice", "a grid of points"],
  ["007", "an agent"],
  ["empty", ""],
  ["json", '{"points":[1,2]}'],
];
const RECORDS = Uint8Array.from({ length: 40 * 5 }, (_, at) => at);
const FILE = Uint8Array.from({ length: 20_000 }, (_, at) => at % 251);

const text = (bytes?: Uint8Array) => bytes && new TextDecoder().decode(bytes);
const failure = (code: string, more = {}) => expect.objectContaining({ name: "UnaskedError", code, ...more });

let site: Site;
const connect = (options = {}) => createClient({ url: site.url, ...options });

beforeAll(async () => {
  const documents = scratchFolder();
  mkdirSync(join(documents, "deep"));
  writeFileSync(join(documents, "deep", "data.bin"), FILE);
  writeFileSync(join(documents, "short.txt"), "short");
  site = await Site.serve([
    once(passwordList()),
    once(table("words", WORDS)),
    once(table("batched", WORDS, ["--batch", "4"])),
    once(table("protected", WORDS, ["--protect"])),
    once(table("hinted", WORDS, ["--engine", "frodo"])),
    once(table("keyed", WORDS, ["--engine", "sealpir"])),
    buildDataset({ kind: "files", name: "documents", input: { path: documents } }),
    once({
      kind: "array",
      name: "records",
      input: { file: "r.bin", contents: RECORDS },
      flags: ["--record-bytes", "5"],
    }),
  ]);
});
beforeEach(() => site.reset());
afterAll(Site.stopAll);

describe("lookups", () => {
  test("a password is checked as it was typed", async () => {
    const client = connect();
    const ranks = {
      pässwörd: 5,
      " spaced ": 6,
      spaced: null,
      HUNTER2: null,
      "": null,
      ["pässwörd".normalize("NFD")]: null,
    };
    for (const [password, rank] of Object.entries(ranks)) {
      expect(await client.checkPassword(password)).toEqual({ breached: rank !== null, count: null, rank });
    }
  });

  test("below minCount a password is not breached, and a hit with no count always is", async () => {
    const counted = await Site.serve([once(countedPasswords({ hunter2: 9 }, "pwned"))]);
    const client = createClient({ url: counted.url, worker: false });
    expect(await client.checkPassword("hunter2", { minCount: 9 })).toMatchObject({ breached: true });
    expect(await client.checkPassword("hunter2", { minCount: 10 })).toMatchObject({ breached: false, count: 9 });
    expect(await client.audit(["hunter2"], { minCount: 10 })).toMatchObject([{ breached: false, count: 9 }]);
    expect(await client.checkPassword("absent", { minCount: 0 })).toMatchObject({ breached: false });
    expect(await connect().checkPassword("hunter2", { minCount: 1e9 })).toMatchObject({ breached: true });
    await expect(client.checkPassword("x", { minCount: Number.NaN })).rejects.toEqual(failure("invalid-input"));
  });

  test("a thousand calls at once all get their results, a few at a time, while timers keep running", async () => {
    let [open, mostOpen, sentAtFirstTimer] = [0, 0, 0];
    const counting = connect({
      async fetch(url: string, init: RequestInit) {
        mostOpen = Math.max(mostOpen, ++open);
        return fetch(url.replace(site.url, site.server.url), init).finally(() => open--);
      },
    });
    await counting.preload();
    setTimeout(() => {
      sentAtFirstTimer = open;
    });
    const passwords = Array.from({ length: 1000 }, (_, at) => (at % 2 ? "hunter2" : `absent ${at}`));
    const results = await Promise.all(passwords.map((password) => counting.checkPassword(password)));
    expect(results.map(({ breached }) => breached)).toEqual(passwords.map((password) => password === "hunter2"));
    expect(Math.max(mostOpen, sentAtFirstTimer)).toBeLessThanOrEqual(32);
  });

  test("counts are exact, and a second list must be named", async () => {
    const counted = await Site.serve([once(countedPasswords({ hunter2: 209_972_844 }, "pwned")), once(passwordList())]);
    const client = createClient({ url: counted.url });
    await expect(client.checkPassword("hunter2")).rejects.toEqual(failure("dataset-ambiguous"));
    const result = await client.checkPassword("hunter2", { dataset: "pwned" });
    expect(result).toEqual({ breached: true, count: 209_972_844, rank: null });
  });

  test.each(["words", "batched", "protected", "hinted"])("the table %s gives bytes, text and JSON", async (name) => {
    const words = connect().dataset(name);
    expect(text(await words.get("007"))).toBe("an agent");
    expect(await words.getText(" lattice\n")).toBe("a grid of points");
    expect(await words.getText("empty")).toBe("");
    expect(await words.getText("7")).toBeUndefined();
    expect(await words.getJson("json")).toEqual({ points: [1, 2] });
    const error = await words.getJson("lattice").catch((error) => error);
    expect(error).toEqual(failure("invalid-input", { message: expect.not.stringContaining("grid") }));
  });

  test("files come by path, and records by position", async () => {
    const client = connect();
    expect(await client.dataset("documents").get("deep/data.bin")).toEqual(FILE);
    const records = client.dataset("records");
    expect(await records.at(39)).toEqual(RECORDS.slice(195));
    const inside = await site.capture(async () => expect(await records.at(0)).toEqual(RECORDS.slice(0, 5)));
    const outside = await site.capture(async () => expect(await records.at(40)).toBeUndefined());
    expect(outline(outside)).toEqual(outline(inside));
  });

  test.each(["words", "batched", "protected"])(
    "getMany on %s takes any keys, and shows only their number",
    async (name) => {
      const words = connect().dataset(name);
      expect(await words.getMany([])).toEqual([]);
      const keys = ["007", "absent", "007", "empty", "json", "lattice"];
      expect((await words.getMany(keys)).map(text)).toEqual(keys.map((key) => new Map(WORDS).get(key)));
      const traffic = async (keys: string[]) => outline(await site.capture(() => words.getMany(keys, { padTo: 6 })));
      const distinct = await traffic(keys);
      expect(await traffic(["007"])).toEqual(distinct);
      expect(await traffic(Array(5).fill("absent"))).toEqual(distinct);
    },
  );

  test("info describes the datasets", async () => {
    const passwords = (await connect().info()).find(({ name }) => name === "passwords");
    expect(passwords).toMatchObject({ kind: "passwords", engine: "packed", layout: "buckets", records: 6 });
    expect(passwords?.bytes).toBeGreaterThan(0);
    expect(passwords?.builtAt.getTime()).toBeGreaterThan(0);
  });

  test("onLookup tells what crossed the network", async () => {
    const lookups: Lookup[] = [];
    const words = connect({ onLookup: (lookup: Lookup) => lookups.push(lookup) }).dataset("hinted");
    await words.get("007");
    await words.get("007");
    const [, hint, query] = site.exchanges;
    expect(lookups.map(({ setupBytes }) => setupBytes)).toEqual([hint?.replyBytes, 0]);
    expect(lookups[0]).toMatchObject({
      engine: "frodo",
      uploadBytes: query?.body.length,
      downloadBytes: query?.replyBytes,
    });
    expect(query?.body.equals(lookups[0]?.request as Uint8Array)).toBe(true);
    expect(lookups[0]?.serverMs).not.toBeNull();
  });

  test("a prepared query serves once, and calls that start together share their set-up", async () => {
    const words = connect().dataset("hinted");
    await Promise.all([words.preload(), words.preload()]);
    expect(routes(site.exchanges)).toEqual(["hinted", "hint"]);
    expect(await Promise.all([words.getText("007"), words.getText("007")])).toEqual(["an agent", "an agent"]);
    const [first, second] = site.exchanges.slice(2).map(({ body }) => body.subarray(36)) as [Buffer, Buffer];
    expect(first.filter((byte, at) => byte === second[at]).length).toBeLessThan(8 + first.length / 16);
  });

  test("fetch, headers and a worker are used, and a closed client starts afresh", async () => {
    const asked: string[] = [];
    const client = connect({
      worker: true,
      headers: { authorization: "Bearer token" },
      fetch: (url: string, init: RequestInit) => asked.push(url) && fetch(url, init),
    });
    expect((await client.checkPassword("hunter2")).rank).toBe(3);
    client.close();
    expect((await client.checkPassword("123456")).rank).toBe(1);
    client.close();
    expect(asked).toEqual(site.exchanges.map(({ path }) => site.url + path));
    expect(site.exchanges.map(({ headers }) => headers.authorization)).toEqual(Array(3).fill("Bearer token"));
  });

  // The real node-fetch is in e2e/full/runtimes.
  test.each([
    ["one of Node's streams", (bytes: Buffer) => Readable.from([bytes.subarray(0, 9), bytes.subarray(9)])],
    ["no stream", () => undefined],
  ])("a fetch whose replies have %s for a body works, within the same limits", async (_, bodyOf) => {
    const client = connect({
      async fetch(url: string, init: RequestInit) {
        const response = await fetch(url, init);
        const bytes = await response.arrayBuffer();
        const { ok, status, headers } = response;
        return { ok, status, headers, body: bodyOf(Buffer.from(bytes)), arrayBuffer: async () => bytes };
      },
    });
    expect((await client.checkPassword("hunter2")).rank).toBe(3);
    site.spoil("query", (body) => ({ body: Buffer.concat([body, body]) }));
    await expect(client.checkPassword("hunter2")).rejects.toThrow("sent more than");
  });
});

describe("failures", () => {
  test("a wrong argument is refused before anything is sent", async () => {
    const client = connect();
    const calls = [
      client.checkPassword(undefined as never),
      client.checkPassword("x", { timeoutMs: -1 }),
      client.audit([{ name: "no password" }] as never),
      client.dataset("words").getMany("007" as never),
      client.dataset("words").getMany(["007"], { padTo: 0 }),
      client.dataset("records").at(1.5),
      client.dataset("..").get("007"),
      createClient({ url: "lookup.example.org" }).info(),
    ];
    const errors = await Promise.all(calls.map((call) => call.catch((error) => error)));
    expect(errors).toEqual(calls.map(() => failure("invalid-input")));
    expect(errors[0]).toBeInstanceOf(UnaskedError);
    expect(() => createClient({} as never)).toThrow("url");
    expect(site.exchanges).toEqual([]);
  });

  test("no message holds the password of an address", async () => {
    const url = site.url.replace("//", "//ann:s3cret@");
    const refuse = async () => new Response("", { status: 403 });
    const fail = async (url: string) => Promise.reject(new TypeError(`cannot fetch ${url}`));
    for (const options of [{}, { fetch: refuse }, { fetch: fail }]) {
      const error = await connect({ url, ...options })
        .info()
        .catch((error) => error);
      expect(error).toBeInstanceOf(UnaskedError);
      expect(`${error.message} ${error.cause}`).not.toContain("s3cret");
    }
  });

  test("a dataset that is missing, or of another kind, is named", async () => {
    await expect(connect().dataset("nothing").get("x")).rejects.toEqual(failure("dataset-not-found", { status: 404 }));
    await expect(connect().checkCredential("a", "b")).rejects.toEqual(failure("dataset-not-found"));
    await expect(connect().checkPassword("x", { dataset: "words" })).rejects.toThrow('"words" is a table dataset');
  });

  test("the server cannot move a client to an engine that it did not allow", async () => {
    await expect(connect().dataset("keyed").get("007")).rejects.toEqual(failure("engine-not-allowed"));
    site.spoil("keyed", (body) => ({ body: JSON.stringify({ ...JSON.parse(String(body)), engine: "packed" }) }));
    await expect(connect().dataset("keyed").get("007")).rejects.toEqual(failure("engine-not-allowed"));
    expect(routes(site.exchanges)).toEqual(["keyed", "keyed"]);
  });

  test("a reply that is no manifest is an error, and is not kept", async () => {
    const words = connect().dataset("words");
    const cut = (body: Buffer) => String(body).replace(/("descriptor":\s*"\w{40})\w+/, "$1");
    for (const change of [() => "<!doctype html>", () => "null", cut]) {
      site.spoil("words", (body) => ({ body: change(body) }));
      await expect(words.get("007")).rejects.toEqual(failure("invalid-manifest"));
    }
    site.intercept = undefined;
    expect(await words.getText("007")).toBe("an agent");
  });

  test("a damaged hint is an error, and no query follows it", async () => {
    site.spoil("hint", (body) => ({ body: body.fill(0, 0, 8) }));
    await expect(connect().dataset("hinted").get("007")).rejects.toBeInstanceOf(UnaskedError);
    expect(routes(site.exchanges)).not.toContain("query");
  });

  test("a call can time out or be aborted, and leaves the client fit", async () => {
    const client = connect();
    await client.preload();
    const controller = new AbortController();
    site.intercept = () => new Promise(() => {});
    await expect(client.checkPassword("x", { timeoutMs: 50 })).rejects.toEqual(failure("timeout"));
    site.intercept = (_, forward) => {
      controller.abort();
      return forward();
    };
    await expect(client.audit(["x", "y"], { signal: controller.signal })).rejects.toEqual(failure("aborted"));
    expect((await client.checkPassword("hunter2")).breached).toBe(true);
  });

  test("a busy server gets the very same bytes again", async () => {
    const client = connect();
    await client.preload();
    site.reset();
    site.intercept = (_, forward) => (site.exchanges.length === 1 ? { status: 503, body: "" } : forward());
    expect((await client.checkPassword("hunter2")).breached).toBe(true);
    expect(routes(site.exchanges)).toEqual(["query", "query"]);
    expect(site.exchanges[1]?.body).toEqual(site.exchanges[0]?.body);
  });

  test("a limited client gets an error, not an answer", async () => {
    const limited = await Site.serve([once(table("protected", WORDS, ["--protect"]))], ["--oprf-rate-limit", "2/hour"]);
    const words = createClient({ url: limited.url }).dataset();
    await words.getMany(["007", "json"]);
    const error = await words.get("007").catch((error) => error);
    expect(error).toEqual(failure("rate-limited", { status: 429 }));
    expect(error.retryAfterMs).toBeGreaterThan(0);
  });
});

test("a rebuild or a restart needs nothing from the caller", async () => {
  const folder = scratchFolder();
  const build = (passwords: string[], flags: string[] = []) =>
    buildDataset({ ...passwordList(passwords, flags), folder });
  const changing = await Site.serve([build(["first"])]);
  const client = createClient({ url: changing.url });
  const rank = async (password: string) => (await client.checkPassword(password)).rank;
  expect(await rank("second")).toBeNull();

  await changing.rebuild("passwords", () => build(["first", "second"]));
  expect(await rank("second")).toBe(2);

  const many = Array.from({ length: 5000 }, (_, at) => `password-${at}`);
  await changing.rebuild("passwords", () => build(many, ["--engine", "simple"]));
  expect(await Promise.all([rank("password-4999"), rank("second")])).toEqual([5000, null]);

  await changing.rebuild("passwords", () => build(["third"]));
  await changing.server.stop();
  const [duringRestart] = await Promise.all([rank("third"), changing.restart()]);
  expect(duringRestart).toBe(1);
});

test("a pinned publisher's key accepts its dataset and no other", async () => {
  const dataset = await buildDataset(passwordList(undefined, ["--sign-key", join(scratchFolder(), "key")]));
  const { publisher_key: publisherKey } = JSON.parse(await unasked("info", dataset, "--json"));
  const { url, stop } = await startServer([dataset]);
  try {
    for (const client of [createClient({ url, publisherKey }), createClient({ url })]) {
      expect(await client.checkPassword("hunter2")).toMatchObject({ rank: 3 });
      expect(await client.checkPassword("not on the list")).toMatchObject({ breached: false });
    }
  } finally {
    await stop();
  }
  const unsigned = connect({ publisherKey }).checkPassword("hunter2", { dataset: "passwords" });
  await expect(unsigned).rejects.toEqual(failure("invalid-manifest"));
  expect(() => connect({ publisherKey: "" })).toThrow("64 hexadecimal digits");
});
