// What the scripts of this folder share: running `unasked bench`, and writing into the docs.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { binaryPath, cargoTarget, root } from "../paths.js";
import { run } from "../run.js";

/**
 * What `unasked bench --json` says of one engine.
 * @typedef {{ engine: string } & Record<"upload_bytes" | "download_bytes" | "setup_bytes" | "memory_bytes"
 *   | "answer_ms" | "preprocess_ms" | "query_ms" | "decode_ms" | "read_ms", number>} Result
 */

/**
 * Several engines on one table. With `baseline`, the times are printed as multiples of that engine's.
 * @typedef {{ records: number, recordBytes: number, results: Result[], baseline?: string }} Comparison
 */

const { values: flags } = parseArgs({ options: { resume: { type: "boolean" } } });
const saved = join(cargoTarget, "figures");

export const buildServer = () => run("cargo", ["build", "--release", "--locked"]);

/**
 * What a benchmark prints. With `--resume`, one that has run before is not run again.
 * @param {string} program
 * @param {string} line its arguments, with spaces between
 * @param {NodeJS.ProcessEnv} [env]
 */
export function measure(program, line, env = {}) {
  const title = [...Object.values(env), program.replace(root, ""), line].join(" ");
  const file = join(saved, title.replace(/\W+/g, "-"));
  if (!flags.resume || !existsSync(file)) {
    console.error(title);
    mkdirSync(saved, { recursive: true });
    writeFileSync(file, execFileSync(program, line.split(" "), { env: { ...process.env, ...env } }));
  }
  return readFileSync(file, "utf8");
}

/**
 * @param {string} line
 * @returns {Result & Record<string, number>}
 */
export function bench(line) {
  const [, kernel, rest] = /^(?:UNASKED_KERNEL=(\S+) )?(.*)$/.exec(line) ?? [];
  const threads = line.includes("--threads") ? "" : " --threads 1";
  const env = kernel ? { UNASKED_KERNEL: kernel } : {};
  return JSON.parse(measure(binaryPath("release"), `bench ${rest}${threads} --json`, env));
}

/**
 * Replaces what lies between each pair of comments of a page in docs/.
 * @param {string} page
 * @param {Record<string, string>} sections
 */
export function fillPage(page, sections) {
  const path = join(root, "docs", page);
  let text = readFileSync(path, "utf8");
  for (const [name, contents] of Object.entries(sections)) {
    const section = new RegExp(`(<!-- ${name} -->\n).*?(<!-- /${name} -->)`, "s");
    if (!section.test(text)) throw new Error(`docs/${page} has no section marked "${name}"`);
    text = text.replace(section, (_, start, end) => `${start}\n${contents}\n\n${end}`);
  }
  writeFileSync(path, text);
}
