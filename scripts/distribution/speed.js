// Compares two binaries: `npm run bench:static -- USUAL STATIC`. Fails if the second is over 10% slower.
import { execFileSync, spawn } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { main } from "../run.js";

const ROUNDS = 5;
const MOST_RATIO = 1.1;
const PASSWORDS = 1_000_000;
const TABLE_ROWS = 200_000;
const LOOKUPS = 50;

const folder = mkdtempSync(join(tmpdir(), "unasked-speed-"));
process.once("exit", () => rmSync(folder, { recursive: true, force: true }));

/**
 * @param {number} count
 * @param {(at: number) => string} line
 */
const lines = (count, line) => Array.from({ length: count }, (_, at) => `${line(at)}\n`).join("");

/**
 * Gives the seconds that a command takes.
 * @param {string} binary
 * @param {string[]} args
 * @param {string} [input]
 */
function time(binary, args, input) {
  const start = performance.now();
  execFileSync(binary, args, { cwd: folder, input, stdio: "pipe" });
  return (performance.now() - start) / 1000;
}

/**
 * @param {string} binary
 * @param {string} kind which also names the dataset
 * @param {string} file
 */
function timeBuild(binary, kind, file) {
  rmSync(join(folder, kind), { recursive: true, force: true });
  return time(binary, ["build", kind, file, "--out", kind]);
}

/**
 * Times lookups in the table that was built last. `get` fails unless it finds every key.
 * @param {string} binary the server
 * @param {string} client
 */
async function timeAnswers(binary, client) {
  const args = ["serve", "table", "--listen", "127.0.0.1:0", "--log-level", "warn"];
  const server = spawn(binary, args, { cwd: folder, stdio: ["ignore", "pipe", "inherit"] });
  const closed = once(server, "close");
  try {
    const { value: line } = await createInterface(server.stdout)[Symbol.asyncIterator]().next();
    if (!line) throw new Error(`${binary} did not start to serve`);
    const url = line.replace("Listening on ", "");
    while (!(await fetch(`${url}/readyz`)).ok) await sleep(20);
    const keys = lines(LOOKUPS, (at) => `key-${at}`);
    return time(client, ["get", "--url", url], keys);
  } finally {
    server.kill("SIGKILL");
    await closed;
  }
}

const median = (/** @type {number[]} */ values) => values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

await main(async () => {
  const [usual, other] = process.argv.slice(2).map((path) => resolve(path));
  if (!usual || !other) throw new Error("give the paths of two binaries, the usual one first");
  const hashes = lines(PASSWORDS, (at) => `${hash("sha1", `password-${at}`).toUpperCase()}:${1 + (at % 1000)}`);
  writeFileSync(join(folder, "hashes.txt"), hashes);
  const rows = lines(TABLE_ROWS, (at) => `key-${at},${hash("sha512", String(at))}`);
  writeFileSync(join(folder, "table.csv"), `key,value\n${rows}`);

  /** @type {Record<string, (binary: string) => number | Promise<number>>} */
  const jobs = {
    [`build ${PASSWORDS} hashes`]: (binary) => timeBuild(binary, "passwords", "hashes.txt"),
    [`build ${TABLE_ROWS} rows`]: (binary) => timeBuild(binary, "table", "table.csv"),
    [`answer ${LOOKUPS} lookups`]: (binary) => timeAnswers(binary, usual),
  };
  const slow = [];
  for (const [name, job] of Object.entries(jobs)) {
    const sides = [usual, other].map((binary) => ({ binary, seconds: /** @type {number[]} */ ([]) }));
    for (let round = 0; round < ROUNDS; round++) {
      // Each goes first in turn, so that a machine that drifts favours neither.
      for (const side of round % 2 ? sides.toReversed() : sides) side.seconds.push(await job(side.binary));
    }
    const [first = 0, second = 0] = sides.map(({ seconds }) => median(seconds));
    console.log(`${name}: ${first.toFixed(3)} s and ${second.toFixed(3)} s, a ratio of ${(second / first).toFixed(2)}`);
    if (second > first * MOST_RATIO) slow.push(name);
  }
  if (slow.length > 0)
    throw new Error(`the second binary takes over ${MOST_RATIO} times as long to ${slow.join(", ")}`);
});
