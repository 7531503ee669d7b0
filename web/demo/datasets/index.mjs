import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { BLOCKLIST, CREDENTIALS, ENGINES, elementsDataset, MEANINGS, NETWORKS, PASSWORDS, WORDS } from "./catalog.mjs";
import { largestNetworks } from "./networks.mjs";
import { succeeds } from "./program.mjs";
import {
  commonMeanings,
  elementEntries,
  madeUpBlocklist,
  madeUpCredentials,
  passwordListPath,
  wordnetEntries,
} from "./sources.mjs";

export { passwordListPath, wordnetEntries };

/**
 * @typedef {object} Recipe
 * @property {string} name
 * @property {string} kind
 * @property {string} file The name of its input, whose ending tells the format.
 * @property {() => string | Promise<Buffer>} input
 * @property {string[]} flags
 * @property {boolean} [small] It is small on purpose, so advice on its cost is no use to the reader.
 */

/** @param {object[]} records */
const jsonLines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
/** @param {[string, string][]} entries */
const tableLines = (entries) => jsonLines(entries.map(([key, value]) => ({ key, value })));
const TABLE_FLAGS = ["--key", "key", "--value", "value", "--fold-case"];

/** @returns {Recipe[]} */
function recipes() {
  /** @type {string | undefined} */
  let elements;
  return [
    { name: PASSWORDS, kind: "passwords", file: "passwords.txt", input: () => readFile(passwordListPath()), flags: [] },
    {
      name: WORDS,
      kind: "table",
      file: "words.jsonl",
      input: () => tableLines(wordnetEntries()),
      flags: [...TABLE_FLAGS, "--fold-accents"],
    },
    {
      name: MEANINGS,
      kind: "search",
      file: "meanings.jsonl",
      input: () => jsonLines(commonMeanings()),
      flags: ["--text", "word", "--text", "definition", "--show", "word", "--show", "definition"],
      small: true,
    },
    {
      name: BLOCKLIST,
      kind: "set",
      file: "blocklist.txt",
      input: () => `${madeUpBlocklist().join("\n")}\n`,
      flags: ["--keys", "url"],
      small: true,
    },
    {
      name: NETWORKS,
      kind: "ranges",
      file: "networks.csv",
      input: largestNetworks,
      flags: ["--columns", "start,end,asn,name"],
      small: true,
    },
    {
      name: CREDENTIALS,
      kind: "credentials",
      file: "credentials.txt",
      input: () => madeUpCredentials().reduce((list, pair) => `${list}${pair.join(":")}\n`, ""),
      flags: [],
      small: true,
    },
    ...ENGINES.map(({ name }) => ({
      name: elementsDataset(name),
      kind: "table",
      file: "elements.jsonl",
      input: () => (elements ??= tableLines(elementEntries())),
      flags: [...TABLE_FLAGS, "--engine", name],
      small: true,
    })),
  ];
}

/**
 * Builds one dataset, unless it was last built from the same input and flags and still opens.
 * @param {string} binary
 * @param {string} folder
 * @param {Recipe} recipe
 */
async function build(binary, folder, { name, kind, file, input, flags, small }) {
  const dataset = join(folder, name);
  const inputFile = join(folder, "inputs", file);
  const stampFile = join(folder, "inputs", `${name}.stamp`);
  const content = await input();
  const stamp = createHash("sha256").update(flags.join(" ")).update(content).digest("hex");
  const unchanged = existsSync(stampFile) && (await readFile(stampFile, "utf8")) === stamp;
  if (unchanged && (await succeeds(binary, ["verify", dataset], "none"))) return dataset;

  console.error(`Building the demo dataset "${name}"`);
  await writeFile(inputFile, content);
  const args = ["build", kind, inputFile, "--out", dataset, ...flags];
  if (!(await succeeds(binary, args, small ? "all but cost advice" : "all"))) {
    throw new Error(`Could not build the demo dataset "${name}". The reason is printed above.`);
  }
  await writeFile(stampFile, stamp);
  return dataset;
}

/**
 * Builds the demo's datasets under `folder`, or `only` the named ones, and gives their paths.
 * @param {{ binary: string, folder: string, only?: string[] }} options
 */
export async function buildDemoDatasets({ binary, folder, only }) {
  await mkdir(join(folder, "inputs"), { recursive: true });
  const datasets = [];
  for (const recipe of recipes()) {
    if (!only || only.includes(recipe.name)) datasets.push(await build(binary, folder, recipe));
  }
  return datasets;
}
