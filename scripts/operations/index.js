// `npm run bench:operations`: builds, updates and load, through the real commands. Names after `--` pick some.
// `full` is 2.07 billion hashes and runs only when named; it needs 65 GB of disk and 16 GB of memory.
// With UNASKED_BASELINE, it also loads that binary, such as an earlier release's.
import { execFile } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { cargoTarget } from "../paths.js";
import { main, run, step } from "../run.js";
import { buildSdk } from "../sdk.js";
import { checkPlanted, feed, info, secondsSince, serving, stress } from "./tools.js";

const folder = join(cargoTarget, "operations");
const dataset = join(folder, "data");

/** @type {(name: string, figures: object) => void} */
const report = (name, figures) => console.log(JSON.stringify({ name, ...figures }));

/** @type {(program: string, args: string) => Promise<Record<string, number>>} */
const json = async (program, args) => JSON.parse((await promisify(execFile)(program, args.split("|"))).stdout);

/** @type {(url: string, flags: string) => Promise<Record<string, number>>} */
const loadOn = (url, flags) => json(stress, `load|${url}/v1/datasets/data|${flags}`);

/**
 * @param {number} count
 * @param {string[]} flags
 */
async function buildHashes(count, ...flags) {
  rmSync(dataset, { recursive: true, force: true });
  const build = ["build", "passwords", "-", "--out", dataset, "--no-ledger", `--expect=${count}`, ...flags];
  const taken = await feed(`hashes ${count}`, build);
  const { bytes, table_bytes, upload_bytes, download_bytes } = info(dataset);
  report(["build", count, ...flags].join(" "), { ...taken, bytes, table_bytes, upload_bytes, download_bytes });
}

/** The median of the server's own time for a lone check, and the checks a second that it answers when busy. */
async function timeChecks(/** @type {string} */ url, revealBits = 0) {
  const { createClient } = await import("unasked");
  /** @type {number[]} */
  const times = [];
  const client = createClient({ url, revealBits, onLookup: ({ serverMs }) => times.push(Number(serverMs)) });
  for (let run = 0; run < 11; run++) await client.checkPassword(`stranger ${run}`);
  const busy = await loadOn(url, `--clients=64|--seconds=${revealBits ? 5 : 20}|--reveal-bits=${revealBits}`);
  return { loneMs: times.sort((a, b) => a - b)[5], ...busy };
}

/** @param {string} url */
async function timeRevealing(url) {
  for (const bits of [0, 4, 6, 8]) report(`${bits} bits revealed`, await timeChecks(url, bits));
}

/** @type {Record<string, () => Promise<unknown>>} */
const benchmarks = {
  async updates() {
    await buildHashes(1e7);
    await buildHashes(1e8);
    await serving(dataset, async ({ url }) => {
      for (const count of [1, 100_000]) {
        const start = performance.now();
        await feed(`hashes ${count} --from ${1e8 + count}`, ["update", dataset, "--add", "-"]);
        const { version } = info(dataset);
        while ((await (await fetch(`${url}/v1/datasets/data`)).json()).version !== version) await sleep(20);
        report(`update ${count}`, { inServiceSeconds: secondsSince(start) });
      }
      report("after the updates", await checkPlanted(url, 1e8));
    });
  },

  async load() {
    rmSync(dataset, { recursive: true, force: true });
    await feed(`records ${2 ** 22}`, ["build", "array", "-", "--record-bytes", "256", "--out", dataset, "--no-ledger"]);
    await serving(dataset, async ({ url, readySeconds, peakMiB }) => {
      report("start", { readySeconds });
      let capacity = 0;
      for (const clients of [1, 16, 64]) {
        const figures = await loadOn(url, `--clients=${clients}|--seconds=10`);
        capacity = Math.max(capacity, Number(figures.answered_per_second));
        report(`${clients} clients`, figures);
      }
      let [running, slowestProbeSeconds] = [true, 0];
      const overload = loadOn(url, `--clients=600|--seconds=60|--rate=${10 * capacity}`).finally(
        () => (running = false),
      );
      for (; running; await sleep(250)) {
        const start = performance.now();
        if (!(await fetch(`${url}/healthz`)).ok) throw new Error("/healthz failed");
        slowestProbeSeconds = Math.max(slowestProbeSeconds, secondsSince(start));
      }
      report("overload", { ...(await overload), slowestProbeSeconds, memoryMiB: peakMiB() });
    });
  },

  async audits() {
    const { createClient } = await import("unasked");
    /** @type {(name: string, ask: (client: import("unasked").Client) => Promise<unknown>) => Promise<void>} */
    const total = (name, ask) =>
      serving(dataset, async ({ url }) => {
        const sums = { bytes: 0, serverMs: 0 };
        const onLookup = (/** @type {import("unasked").Lookup} */ { uploadBytes, downloadBytes, serverMs }) => {
          sums.bytes += uploadBytes + downloadBytes;
          sums.serverMs += Number(serverMs);
        };
        await ask(createClient({ url, worker: false, onLookup }));
        report(name, sums);
      });
    const vault = Array.from({ length: 256 }, (_, at) => `planted ${at}`);
    await buildHashes(1e7);
    await total("256 checks, one by one", async (client) => {
      for (const password of vault) await client.checkPassword(password);
    });
    await feed("hashes 10000000", ["build", "passwords", "-", "--out", dataset, "--no-ledger", "--batch=256"]);
    await total("a vault of 256", (client) => client.audit(vault));
    // A hash and its count will do as a username and its password.
    const cheap = ["--slow-hash-memory=8KiB", "--slow-hash-passes=1"];
    await feed("hashes 1000000", ["build", "credentials", "-", "--out", dataset, "--no-ledger", ...cheap]);
    await total("a checkup", (client) => client.checkCredential("ann", "hunter2"));
  },

  async full() {
    await buildHashes(2.07e9);
    await serving(dataset, async ({ url, listeningSeconds, readySeconds, peakMiB }) => {
      report("start", { listeningSeconds, readySeconds });
      const start = performance.now();
      const checked = await checkPlanted(url, 2.07e9);
      report("planted", { ...checked, seconds: secondsSince(start), memoryMiB: peakMiB() });
      await timeRevealing(url);
    });
    const baseline = process.env.UNASKED_BASELINE;
    if (baseline) await serving(dataset, async ({ url }) => report("baseline", await timeChecks(url)), baseline);
    await buildHashes(2.07e9, "--false-positives=1e-6", "--counts=none", "--optimize=load");
    await serving(dataset, ({ url }) => timeRevealing(url));
  },
};

await main(async () => {
  const names = process.argv.length > 2 ? process.argv.slice(2) : ["updates", "load", "audits"];
  await run("cargo", ["build", "--release", "--locked", "-p", "unasked", "-p", "unasked-stress"]);
  await buildSdk();
  mkdirSync(folder, { recursive: true });
  for (const name of names) {
    const benchmark = benchmarks[name];
    if (!benchmark) throw new Error(`there is no benchmark "${name}"; there are ${Object.keys(benchmarks).join(", ")}`);
    await step(name, benchmark);
  }
  rmSync(folder, { recursive: true });
});
