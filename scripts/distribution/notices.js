// Gathers the licences of the crates that are linked into a file, most of which ask for their notice to go with it.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { root } from "../paths.js";
import { zigFolder } from "./tools.js";

/** @typedef {{ name: string, version: string, license: string, source: string | null, manifest_path: string }} Crate */

export const NOTICES = "THIRD-PARTY-NOTICES";

const cargo = (/** @type {string[]} */ ...args) =>
  execFileSync("cargo", [...args, "--locked"], { cwd: root, encoding: "utf8", maxBuffer: 1 << 28 });

/**
 * Other people's crates in one of ours. `cargo tree` knows which are linked, and `cargo metadata` where they lie.
 * @param {string} name
 * @param {string} triple
 */
function linkedCrates(name, triple) {
  const which = ["-p", name, "--all-features", "--target", triple];
  const tree = cargo("tree", ...which, "--edges", "normal,no-proc-macro", "--prefix", "none");
  const linked = new Set(tree.match(/^\S+ v\S+/gm));
  const metadata = cargo("metadata", "--format-version", "1", "--all-features", "--filter-platform", triple);
  /** @type {Crate[]} */
  const crates = JSON.parse(metadata).packages;
  return crates.filter((crate) => crate.source && linked.has(`${crate.name} v${crate.version}`));
}

/** Those in subfolders too, where a crate keeps the C library that it wraps. */
function licenceTexts(/** @type {Crate} */ crate) {
  return readdirSync(dirname(crate.manifest_path), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && /^(licen[sc]e|notice|copyright)(?!.*\.rs$)/i.test(entry.name))
    .map((entry) => join(entry.parentPath, entry.name))
    .sort()
    .map((file) => readFileSync(file, "utf8").trim());
}

/**
 * Each distinct text once, under the names of those that have it.
 * @param {string} name one of our crates
 * @param {string} triple
 */
export function notices(name, triple) {
  const parts = linkedCrates(name, triple).map((crate) => ({
    title: `${crate.name} ${crate.version} (${crate.license})`,
    texts: licenceTexts(crate),
  }));
  if (triple.endsWith("-musl")) {
    parts.push({ title: "musl (MIT)", texts: [readFileSync(join(zigFolder(), "lib/libc/musl/COPYRIGHT"), "utf8")] });
  }
  /** @type {Map<string, string[]>} */
  const titles = new Map();
  for (const { title, texts } of parts) {
    for (const text of texts.length > 0 ? texts : ["These crates name their licences, and hold no text of them."]) {
      titles.set(text, [...(titles.get(text) ?? []), title]);
    }
  }
  return [...titles].map(([text, names]) => `${"=".repeat(80)}\n${names.join("\n")}\n\n${text}\n`).join("\n");
}

/** Those of every WebAssembly file of the SDK. */
export const wasmNotices = () => notices("unasked-wasm", "wasm32-unknown-unknown");
