// Sets, ranges and search through the SDK, each beside a plain local search of the same real data.
import { readFileSync } from "node:fs";
import { type Client, createClient } from "unasked";
import { createTestClient } from "unasked/testing";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import { networkFiles, searchInput, wordnetSenses } from "../../scripts/questions/data.js";
import { plainSearch, seededSearches } from "../../scripts/questions/plain.js";
import { buildDataset, type DatasetSpec, scratchFolder } from "../support/server.js";
import { type Exchange, Site } from "../support/site.js";

afterAll(Site.stopAll);
afterEach(() => vi.useRealTimers());

const spec = (kind: DatasetSpec["kind"], name: string, contents: string, ...flags: string[]): DatasetSpec => ({
  kind,
  name,
  input: { file: "input.txt", contents },
  flags,
});

async function serve(...specs: DatasetSpec[]) {
  const site = await Site.serve(specs.map(buildDataset));
  return { site, client: createClient({ url: site.url }) };
}

const traffic = (exchanges: Exchange[]) =>
  exchanges.map(({ path, body, replyBytes }) => [path, body.length, replyBytes]);

test("real ranges give their owners at both ends, and nothing in the gaps", async () => {
  const read = (file: string) => readFileSync(file, "utf8").split("\n").slice(0, 6000);
  const [four = [], six = []] = networkFiles.map(read);
  const numbers = networkFiles.map((file) => read(file.replace(".csv", "-num.csv")).map((line) => line.split(",")));
  const columns = "--columns=start,end,asn,name";
  const { client } = await serve(spec("ranges", "asn", [...four, ...six].join("\n"), columns, "--engine=download"));

  const write = [
    (point: bigint) => [24n, 16n, 8n, 0n].map((shift) => (point >> shift) & 255n).join("."),
    (point: bigint) =>
      point
        .toString(16)
        .padStart(32, "0")
        .replace(/.{4}(?!$)/g, "$&:"),
  ];
  for (const [version, lines] of numbers.entries()) {
    const ranges = lines.map(([first = "", last = "", asn]) => ({ first: BigInt(first), last: BigInt(last), asn }));
    const points = ranges
      .filter((_, at) => at % 7 === 0)
      .flatMap(({ first, last }) => [first - 1n, first, last, last + 1n]);
    const expected = points.map((point) => ranges.find(({ first, last }) => first <= point && point <= last)?.asn);
    const values = await client.dataset().getMany(points.map((point) => write[version]?.(point) ?? ""));
    expect(values.map((value) => value && JSON.parse(new TextDecoder().decode(value)).asn)).toEqual(expected);
    expect(expected.filter((asn) => !asn).length).toBeGreaterThan(50);
  }
});

test("a search of WordNet gives only matches, and nearly all of an exact search's top ten", async () => {
  const records = wordnetSenses().filter((_, at) => at % 8 === 0);
  const { contents, flags } = searchInput(records);
  const { client } = await serve(spec("search", "senses", contents, ...flags, "--show=at", "--engine=download"));
  const exact = plainSearch(records);
  let [found, wanted] = [0, 0];
  for (const query of [...seededSearches(records, 150), ...seededSearches(records, 30, true)]) {
    const { results, complete } = await client.dataset().search<{ at: number }>(query);
    const [positions, matches] = [results.map(({ at }) => at), exact(query)];
    expect(matches, query).toEqual(expect.arrayContaining(positions));
    if (complete) expect(positions, query).toHaveLength(Math.min(10, matches.length));
    found += matches.slice(0, 10).filter((at) => positions.includes(at)).length;
    wanted += Math.min(10, matches.length);
  }
  expect(found / wanted).toBeGreaterThan(0.95);
});

const BLOCKED = ["bad.example", "files.example/kits/", "files.example/get?id=7"];
const NETWORKS = { "192.0.2.0/24": "wide", "192.0.2.64-192.0.2.70": "narrow", "::/0": "all of IPv6" };
const CODES = [{ title: "Fracture of femur" }, { title: "Fracture of forearm" }, { title: "Sézary disease" }];
const SMALL = [
  spec("set", "urls", BLOCKED.join("\n"), "--keys=url"),
  spec("set", "phones", "+44 20 7946 0958", "--keys=phone"),
  spec("ranges", "owners", Object.entries(NETWORKS).join("\n")),
  spec("search", "codes", JSON.stringify(CODES)),
];

test("the test client answers as the real one does", async () => {
  const urls = [
    "https://a.Bad.example/x",
    "files.example/kits/%2561",
    "files.example/get?id=8",
    "files.example/get?id=7#x",
  ];
  const calls = (it: Client) => [
    it.dataset("urls").hasMany(urls, { padTo: 3 }),
    it.dataset("urls").has("no URL"),
    it.dataset("phones").hasEach(["0044 (0)20 7946-0958", "+44 20 7946 0959", "ask Bob"]),
    it.dataset("phones").hasMany(["+44 20 7946 0958", "020 7946 0958"]),
    ...["192.0.2.63", "192.0.2.64", "2001:db8::1", "198.51.100.1", "no address"].map((key) =>
      it.dataset().getText(key),
    ),
    ...["of fract", "SEZARY", "tibia", "", "a b c d e f g h i"].map((words) => it.dataset().search(words)),
  ];
  const plain = (_: string, value: unknown) => (value instanceof Error ? { ...value, name: undefined } : value);
  const outcomes = async (it: Client) =>
    JSON.parse(JSON.stringify(await Promise.all(calls(it).map((call) => call.catch((error) => error))), plain));
  const { client } = await serve(...SMALL);
  const failed = { code: "invalid-input", safeToRetry: false };
  const real = await outcomes(client);
  expect(real.slice(0, 9)).toEqual([
    [true, true, false, true],
    failed,
    [true, false, failed],
    { ...failed, missed: [1] },
    "wide",
    "narrow",
    "all of IPv6",
    null,
    failed,
  ]);
  const sets = {
    urls: { keys: "url", entries: BLOCKED },
    phones: { keys: "phone", entries: ["+442079460958"] },
  } as const;
  expect(await outcomes(createTestClient({ sets, ranges: { owners: NETWORKS }, searches: { codes: CODES } }))).toEqual(
    real,
  );
  expect(await client.dataset("phones").has("020 7946 0958", { region: "GB" })).toBe(true);
  expect((await client.info()).map(({ keys }) => keys)).toEqual(expect.arrayContaining(["url", "phone", "address"]));
});

test("every question to a dataset has the same traffic, and a refused search has none", async () => {
  const { site, client } = await serve(...SMALL);
  const questions: [(key: string) => Promise<unknown>, ...string[]][] = [
    [client.dataset("urls").has, "a.example", "https://1.2.3.4.5.bad.example/1/2/3/4/5?6", "no URL"],
    [client.dataset("owners").get, "192.0.2.1", "2001:db8::1", "no address"],
    [client.dataset("codes").search, "of", "absent", "a b c d e f g h"],
  ];
  for (const [ask, first = "", ...others] of questions) {
    await ask(first);
    const usual = traffic(await site.capture(() => ask(first)));
    expect(usual.length).toBeGreaterThan(0);
    for (const key of others) expect(traffic(await site.capture(() => ask(key).catch(() => {})))).toEqual(usual);
  }
  const cold = createClient({ url: site.url }).dataset("codes");
  expect(await site.capture(() => expect(cold.search("a b c d e f g h i")).rejects.toThrow("8 words"))).toEqual([]);
});

test("a download asks nothing, and looks for a new version once its manifest is a minute old", async () => {
  const folder = scratchFolder();
  const version = (hosts: string) =>
    buildDataset({ ...spec("set", "hosts", hosts, "--keys=host", "--engine=download"), folder });
  const site = await Site.serve([version("old.example")]);
  const hosts = createClient({ url: site.url }).dataset("hosts");
  const routes = async (key: string, expected: boolean) =>
    (await site.capture(async () => expect(await hosts.has(key)).toBe(expected))).map(({ route }) => route);
  vi.useFakeTimers({ toFake: ["Date"] });
  expect(await routes("old.example", true)).toEqual(["hosts", "hint"]);
  expect(await routes("new.example", false)).toEqual([]);
  vi.setSystemTime(Date.now() + 61_000);
  expect(await routes("old.example", true)).toEqual(["hosts"]);
  await site.rebuild("hosts", () => version("new.example"));
  vi.setSystemTime(Date.now() + 61_000);
  expect(await routes("new.example", true)).toEqual(["hosts", "hint"]);
});

test("an address book that the OPRF's limit cannot cover fails at once, with a wait for all of it", async () => {
  const site = await Site.serve(
    [buildDataset(spec("set", "users", "+447700900001", "--keys=phone", "--protect", "--engine=download"))],
    ["--oprf-rate-limit", "100/day"],
  );
  const users = createClient({ url: site.url }).dataset();
  const book = (count: number) => Array.from({ length: count }, (_, at) => `+447700900${String(at).padStart(3, "0")}`);
  expect((await users.hasMany(book(70))).indexOf(true)).toBe(1);
  const { code, retryAfterMs } = await users.hasMany(book(70)).catch((error) => error);
  expect([code, Math.round(retryAfterMs / (864 * 1000))]).toEqual(["rate-limited", 40]);
  expect(await users.hasMany(book(30))).toHaveLength(30);
});
