// `npm run bench:questions -- [--codes FILE] [NAME...]`: the costs of a URL, an address, a search and an address book,
// at their usual size and at ten times that. FILE has the ICD-10-CM codes, as lines of `code<TAB>description`.
import { execFileSync, spawnSync } from "node:child_process";
import { appendFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { binary, info, secondsSince, serving } from "../operations/tools.js";
import { main, run } from "../run.js";
import { networkFiles, wordnetSenses } from "./data.js";
import { plainSearch, seeded, seededSearches } from "./plain.js";

const { values, positionals } = parseArgs({ options: { codes: { type: "string" } }, allowPositionals: true });
const folder = mkdtempSync(join(tmpdir(), "unasked-questions-"));
const input = join(folder, "input");
const dataset = join(folder, "data");

/**
 * @param {number} count
 * @param {(at: number) => string} line
 */
function writeInput(count, line) {
  writeFileSync(input, "");
  for (let start = 0; start < count; start += 1e5) {
    appendFileSync(
      input,
      Array.from({ length: Math.min(1e5, count - start) }, (_, at) => `${line(start + at)}\n`).join(""),
    );
  }
}

/**
 * Builds the input, and gives the cost of `questions` questions as `unasked info` states it.
 * @param {string[]} args
 */
function build(args, questions = 1) {
  rmSync(dataset, { recursive: true, force: true });
  const start = performance.now();
  execFileSync(binary, ["build", ...args, input, "--out", dataset], { stdio: "pipe" });
  const [seconds, built] = [secondsSince(start), info(dataset)];
  const bytes = Math.ceil(questions / built.keys_per_lookup) * (built.upload_bytes + built.download_bytes);
  return { records: built.records, bytes, once: built.setup_bytes, memory: built.bytes, seconds };
}

/** @typedef {{ found?: boolean, value?: { asn: string }, results?: object[], complete?: boolean }} Line */

/**
 * Asks the dataset with the command line, and gives each line of JSON and the time in all.
 * @param {string} command
 * @param {string[]} lines
 * @returns {Promise<{ results: Line[], askSeconds: number }>}
 */
function ask(command, lines) {
  return serving(dataset, async ({ url }) => {
    const start = performance.now();
    const options = { input: lines.join("\n"), maxBuffer: 1 << 28 };
    const { status, stdout, stderr } = spawnSync(binary, [command, "--url", url, "--json"], options);
    if (status !== 0 && status !== 1) throw new Error(String(stderr));
    const results = String(stdout)
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    return { results, askSeconds: secondsSince(start) };
  });
}

/** @param {boolean} holds */
function check(holds) {
  if (!holds) throw new Error("a lookup gave a wrong result");
}

/**
 * A search's costs. At the usual size, also the share of an exact search's top ten that it finds. That is counted on
 * the `download` engine, which reads the same rows far sooner, and the first searches must agree on the default one.
 * @param {string[][]} rows
 * @param {number} textColumns how many of the last columns are searched
 * @param {number} times
 */
async function search(rows, textColumns, times) {
  const names = (rows[0] ?? []).map((_, at) => `c${at}`);
  // Each further copy has a word of its own in every rare word's place, as more real records would.
  const copy = (/** @type {number} */ at) => {
    const [row = [], mark] = [rows[at % rows.length], Math.floor(at / rows.length)];
    return row.map((text, column) =>
      mark === 0 ? text : text.replace(column === 0 ? /\w+/g : /\w{9,}/g, `$&${mark}`),
    );
  };
  writeInput(times * rows.length, (at) =>
    JSON.stringify(Object.fromEntries(copy(at).map((text, column) => [names[column], text]))),
  );
  const args = ["search", ...names.slice(-textColumns).map((name) => `--text=${name}`)];
  const cost = build(args);
  if (times > 1) return cost;

  const texts = rows.map((row) => row.slice(-textColumns));
  const [exact, searches] = [plainSearch(texts), seededSearches(texts, 1000)];
  const { results: first, askSeconds } = await ask("search", searches.slice(0, 20));
  build([...args, "--engine=download"]);
  const shares = [];
  for (const queries of [searches, seededSearches(texts, 1000, true)]) {
    const { results } = await ask("search", queries);
    check(queries !== searches || JSON.stringify(first) === JSON.stringify(results.slice(0, 20)));
    const best = queries.map((query) => exact(query).slice(0, 10));
    const found = best.flatMap((records, at) => {
      const shown = (results[at]?.results ?? []).map((result) => Object.values(result).join());
      return records.filter((record) => shown.includes((rows[record] ?? []).join()));
    });
    shares.push({ topTen: found.length / best.flat().length, complete: results.filter((it) => it.complete).length });
  }
  return { ...cost, secondsEach: askSeconds / 20, wholeWords: shares[0], cutLastWord: shares[1] };
}

/** @type {Record<string, (times: number) => Promise<object>>} */
const benchmarks = {
  async urls(times) {
    // A third are whole hosts. The rest are paths, and one host has a twentieth of those.
    const below = seeded(1);
    const host = () => (below(20) === 0 ? "files.example" : `h${below(2e5 * times)}.example`);
    writeInput(1e6 * times, (at) =>
      at % 3 === 0 ? `www.s${at}.example` : `${host()}/u${below(1e4)}/${below(9)}/f${at}.exe`,
    );
    const cost = build(["set", "--keys=url"]);
    const { results, askSeconds } = await ask(
      "has",
      Array.from({ length: 60 }, (_, at) => `https://a.www.s${at}.example/b/c?d`),
    );
    check(results.every(({ found }, at) => found === (at % 3 === 0)));
    return { ...cost, secondsEach: askSeconds / 60 };
  },
  async addresses(times) {
    const lines = networkFiles.flatMap((file) => readFileSync(file, "utf8").trim().split("\n"));
    // Each further copy lies in an IPv6 block of its own.
    const moved = (/** @type {string} */ address, /** @type {number} */ copy) =>
      address.includes(".")
        ? `${(copy + 4).toString(16)}fff::${address}`
        : `${(copy + 4).toString(16)}${address.slice(1)}`;
    writeInput(times * lines.length, (at) => {
      const [line = "", copy] = [lines[at % lines.length], Math.floor(at / lines.length)];
      const [first = "", last = "", ...rest] = line.split(",");
      return copy === 0 ? line : [moved(first, copy), moved(last, copy), ...rest].join();
    });
    const cost = build(["ranges", "--columns=start,end,asn,name"]);
    const sample = lines.filter((_, at) => at % 5000 === 0).map((line) => line.split(","));
    const { results, askSeconds } = await ask(
      "get",
      sample.map(([first = ""]) => first),
    );
    check(results.every(({ value }, at) => value?.asn === sample[at]?.[2]));
    return { ...cost, secondsEach: askSeconds / sample.length };
  },
  wordnet: (times) => search(wordnetSenses(), 2, times),
  async codes(times) {
    if (!values.codes) return { skipped: "it needs --codes" };
    const rows = readFileSync(values.codes, "utf8")
      .trim()
      .split("\n")
      .map((line) => line.split("\t"));
    return search(rows, 1, times);
  },
  async contacts(times) {
    const number = (/** @type {number} */ at) => `+1${2e9 + 3 * at}`;
    writeInput(2e6 * times, number);
    const cost = build(["set", "--keys=phone", "--protect", "--batch=2048", `--max-memory=${times}GiB`], 2000);
    const { results, askSeconds } = await ask(
      "has",
      Array.from({ length: 2000 }, (_, at) => number(at * 2000 * times)),
    );
    check(results.every(({ found }, at) => found === at < 1000));
    // Each number also goes to the OPRF and back, in 32 bytes, and 32 of them share two frames.
    return { ...cost, bytes: cost.bytes + 2000 * 64 + Math.ceil(2000 / 32) * 72, askSeconds };
  },
};

await main(async () => {
  await run("cargo", ["build", "--release", "--locked"]);
  const all = Object.keys(benchmarks).flatMap((name) => [name, `${name}-10`]);
  for (const name of positionals.length > 0 ? positionals : all) {
    const [kind = "", times = "1"] = name.split("-");
    const benchmark = benchmarks[kind];
    if (!benchmark) throw new Error(`there is no benchmark "${name}"; there are ${all.join(", ")}`);
    console.log(name, JSON.stringify(await benchmark(Number(times))));
  }
}).finally(() => rmSync(folder, { recursive: true, force: true }));
