import { credentials, once, table, wordSample } from "../support/data.js";
import { expect, test } from "../support/page.js";
import { buildDataset, scratchFolder } from "../support/server.js";
import { routes, Site } from "../support/site.js";

/** Each engine, its WebAssembly file, how many words to fetch, and any flags. */
const ENGINES: [string, string, number, ...string[]][] = [
  ["packed", "packed", 4],
  ["simple", "hinted", 4],
  ["frodo", "hinted", 4],
  ["sealpir", "bfv", 2],
  ["mulpir", "bfv", 2],
  ["xpir", "bfv", 2],
  ["vectorized", "bfv", 2],
  ["vectorized", "bfv", 2, "--set=dimensions=3"],
  ["sealpir", "bfv", 2, "--set=query-ciphertexts=2"],
  ["elgamal", "group", 1],
  ["gentry-ramzan", "group", 1],
  ["damgard-jurik", "group", 1],
];

const define = (word: string) => client.dataset().getText(word);

for (const [engine, file, fetched, ...flags] of ENGINES) {
  test(`${[engine, ...flags].join(" ")} fetches words of WordNet, with only its own code`, async ({ page, open }) => {
    const isSlow = file === "group" || flags.includes("--set=dimensions=3");
    const words = isSlow ? wordSample(6, 30) : wordSample(300);
    const site = await Site.serve([once(table("words", words, ["--engine", engine, ...flags]))]);
    await open(site, { allowEngines: [engine] });
    for (const [word, definitions] of words.slice(-fetched))
      expect(await page.evaluate(define, word)).toBe(definitions);
    if (fetched > 1) expect(await page.evaluate(define, "not a word")).toBeUndefined();
    const loaded = site.downloads.filter((path) => path.startsWith("/sdk/wasm/"));
    expect(loaded).toEqual([...new Set(["packed", file])].map((name) => `/sdk/wasm/${name}.wasm`));
  });
}

test("a slow engine works in a worker, and reports its progress", async ({ page, open }) => {
  const words = wordSample(6, 30);
  const site = await Site.serve([once(table("words", words, ["--engine", "gentry-ramzan"]))]);
  await open(site, { allowEngines: ["gentry-ramzan"] });
  const fractions = await page.evaluate(async () => {
    const fractions: number[] = [];
    await client.dataset().preload({ onProgress: ({ done, total }) => fractions.push(done / total) });
    await client
      .dataset()
      .get("absent", { onProgress: ({ stage, done }) => stage === "compute" && fractions.push(done) });
    return fractions;
  });
  expect(site.downloads).toContain("/sdk/worker.js");
  expect(fractions.some((fraction) => fraction > 0 && fraction < 1)).toBe(true);
});

test("a hint is kept across page loads, and replaced with its dataset", async ({ page, open }) => {
  const folder = scratchFolder();
  const build = (meaning: string) =>
    buildDataset({ ...table("words", [...wordSample(50), ["edition", meaning]], ["--engine", "simple"]), folder });
  const site = await Site.serve([build("first")]);
  const lookUp = async (meaning: string) =>
    routes(await site.capture(async () => expect(await page.evaluate(define, "edition")).toBe(meaning)));
  /** Counts the cached hints, and flips a bit in each. */
  const damageCache = () =>
    page.evaluate(async () => {
      const done = <T>(request: IDBRequest<T>) =>
        new Promise<T>((resolve) => request.addEventListener("success", () => resolve(request.result)));
      const store = (await done(indexedDB.open("unasked"))).transaction("hints", "readwrite").objectStore("hints");
      const keys = await done(store.getAllKeys());
      for (const key of keys) {
        const entry = await done(store.get(key));
        entry.hint[0] ^= 1;
        await done(store.put(entry, key));
      }
      await new Promise((resolve) => store.transaction.addEventListener("complete", resolve));
      return keys.length;
    });

  await open(site);
  expect(await lookUp("first")).toEqual(["datasets", "hint", "query"]);
  await open(site);
  expect(await lookUp("first")).toEqual(["datasets", "query"]);

  await site.rebuild("words", () => build("second"));
  expect(await lookUp("second")).toEqual(["query", "datasets", "hint", "query"]);
  await open(site);
  expect(await lookUp("second")).toEqual(["datasets", "query"]);

  expect(await damageCache()).toBe(1);
  await open(site);
  expect(await lookUp("second")).toEqual(["datasets", "hint", "query"]);
});

test("evaluation keys go up once, and again after a restart", async ({ page, open }) => {
  const words = wordSample(300);
  const [word, definitions] = words[7] as [string, string];
  const site = await Site.serve([once(table("words", words, ["--engine", "sealpir"]))]);
  const lookUp = () => site.capture(async () => expect(await page.evaluate(define, word)).toBe(definitions));
  await open(site, { allowEngines: ["sealpir"] });
  expect(routes(await lookUp())).toEqual(["datasets", "keys", "query"]);
  expect(routes(await lookUp())).toEqual(["query"]);
  await site.restart();
  const sent = await lookUp();
  expect(routes(sent)).toEqual(["query", "keys", "query"]);
  expect(sent[2]?.body.equals(sent[0]?.body as Buffer)).toBe(true);
});

test("a credential is checked under its own username only", async ({ page, open }) => {
  const site = await Site.serve([once(credentials())]);
  await open(site);
  const checkAs = (username: string) => page.evaluate((name) => client.checkCredential(name, "hunter2"), username);
  expect(await checkAs("Alice@Example.org ")).toEqual({ breached: true });
  expect(await checkAs("bob@example.org")).toEqual({ breached: false });
  expect(routes(site.exchanges)).toEqual(["datasets", "oprf", "query", "oprf", "query"]);
});
