import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { CREDENTIALS, ENGINES, elementsDataset, PASSWORDS, WORDS } from "./catalog.mjs";
import { elementEntries, madeUpCredentials, passwordListPath, wordnetEntries } from "./sources.mjs";

export { passwordListPath, wordnetEntries };

/**
 * @typedef {object} Recipe
 * @property {string} name
 * @property {string} kind
 * @property {string} file The name of its input, whose ending tells the format.
 * @property {() => string | Promise<Buffer>} input
 * @property {string[]} flags
 */

/** @param {[string, string][]} entries */
const jsonLines = (entries) => entries.map(([key, value]) => `${JSON.stringify({ key, value })}\n`).join("");
const TABLE_FLAGS = ["--key", "key", "--value", "value", "--fold-case"];

/** @returns {Recipe[]} */
function recipes() {
  /** @type {string | undefined} */
  let elements;
  return [
    { name: PASSWORDS, kind: "passwords", file: "passwords.txt", input: () => readFile(passwordListPath()), flags: [] },
    { name: WORDS, kind: "table", file: "words.jsonl", input: () => jsonLines(wordnetEntries()), flags: TABLE_FLAGS },
    {
      name: CREDENTIALS,
      kind: "credentials",
      file: "credentials.txt",
      input: () => madeUpCredentials().reduce((list, pair) => `${list}${pair.join(":")}\n`, ""),
      flags: [],
    },
    ...ENGINES.map(({ name }) => ({
      name: elementsDataset(name),
      kind: "table",
      file: "elements.jsonl",
      input: () => (elements ??= jsonLines(elementEntries())),
      flags: [...TABLE_FLAGS, "--engine", name],
    })),
  ];
}

/**
 * Builds one dataset, unless it was last built from the same input and flags and still opens.
 * @param {string} binary
 * @param {string} folder
 * @param {Recipe} recipe
 */
async function build(binary, folder, { name, kind, file, input, flags }) {
  const dataset = join(folder, name);
  const inputFile = join(folder, "inputs", file);
  const stampFile = join(folder, "inputs", `${name}.stamp`);
  const content = await input();
  const stamp = createHash("sha256").update(flags.join(" ")).update(content).digest("hex");
  const unchanged = existsSync(stampFile) && (await readFile(stampFile, "utf8")) === stamp;
  if (unchanged && (await succeeds(binary, ["verify", dataset], "ignore"))) return dataset;

  console.error(`Building the demo dataset "${name}"`);
  await writeFile(inputFile, content);
  if (!(await succeeds(binary, ["build", kind, inputFile, "--out", dataset, ...flags], "inherit"))) {
    throw new Error(`Could not build the demo dataset "${name}". The reason is printed above.`);
  }
  await writeFile(stampFile, stamp);
  return dataset;
}

/**
 * @param {string} binary
 * @param {string[]} args
 * @param {"inherit" | "ignore"} stderr
 */
async function succeeds(binary, args, stderr) {
  const [status] = await once(spawn(binary, args, { stdio: ["ignore", "ignore", stderr] }), "close");
  return status === 0;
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
