// Measures every engine on the same tables, and rewrites the tables and the plot of docs/engines.md.
// Usage: node scripts/compare-engines/index.js [--binary PATH] [--redraw]

import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { binaryPath, cargoTarget, root } from "../paths.js";
import { main, run } from "../run.js";
import { plot } from "./plot.js";
import { costTable, figureTables, responseTable } from "./tables.js";

/**
 * What `unasked bench --json` says of one engine.
 * @typedef {{ engine: string } & Record<"upload_bytes" | "download_bytes" | "setup_bytes" | "memory_bytes"
 *   | "answer_ms" | "preprocess_ms" | "query_ms" | "decode_ms", number>} Result
 * @typedef {{ records: number, recordBytes: number, results: Result[] }} Comparison
 */

const LATTICE = ["packed", "simple", "frodo", "sealpir", "mulpir", "xpir", "vectorized"];
const GROUP = ["gentry-ramzan", "elgamal", "damgard-jurik"];
const TABLES = [
  { records: 5000, recordBytes: 288, engines: [...LATTICE, ...GROUP] },
  { records: 2 ** 18, recordBytes: 288, engines: LATTICE },
];

/**
 * @param {string} binary
 * @returns {Comparison[]}
 */
function measure(binary) {
  return TABLES.map(({ records, recordBytes, engines }) => {
    const results = engines.map((engine) => {
      const runs = GROUP.includes(engine) ? 1 : 3;
      const options = `--engine ${engine} --records ${records} --record-bytes ${recordBytes} --runs ${runs}`;
      console.error(`unasked bench ${options}`);
      const args = `bench ${options} --threads 1 --json`.split(" ");
      return { ...JSON.parse(execFileSync(binary, args, { encoding: "utf8" })), engine };
    });
    return { records, recordBytes, results };
  });
}

/**
 * Replaces what lies between a pair of comments.
 * @param {string} page
 * @param {[string, string]} section
 */
function fill(page, [name, text]) {
  const section = new RegExp(`(<!-- ${name} -->\n).*?(<!-- /${name} -->)`, "s");
  if (!section.test(page)) throw new Error(`docs/engines.md has no section marked "${name}"`);
  return page.replace(section, (_, start, end) => `${start}\n${text}\n\n${end}`);
}

await main(async () => {
  const { values } = parseArgs({ options: { binary: { type: "string" }, redraw: { type: "boolean" } } });
  const saved = join(cargoTarget, "compare-engines.json");
  if (!values.redraw) {
    if (!values.binary) await run("cargo", ["build", "--release"]);
    mkdirSync(cargoTarget, { recursive: true });
    writeFileSync(saved, JSON.stringify(measure(values.binary ?? binaryPath("release"))));
  }
  /** @type {Comparison[]} */
  const comparisons = JSON.parse(readFileSync(saved, "utf8"));
  const sections = {
    figures: figureTables(comparisons),
    responses: responseTable(comparisons),
    costs: costTable(comparisons),
  };
  const page = join(root, "docs/engines.md");
  writeFileSync(page, Object.entries(sections).reduce(fill, readFileSync(page, "utf8")));
  writeFileSync(join(root, "docs/engines.svg"), plot(comparisons));
});
