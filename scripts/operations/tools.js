// Runs and watches the release binary. Memory is read from /proc, so this needs Linux.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { binaryPath } from "../paths.js";

export const binary = binaryPath("release");
export const stress = binaryPath("release", "unasked-stress");

export const secondsSince = (/** @type {number} */ start) => Math.round(performance.now() - start) / 1000;

/**
 * Follows a process's memory beside the page cache. The function gives its peak so far, in MiB.
 * @param {import("node:child_process").ChildProcess} child
 */
function watchMemory(child) {
  let peak = 0;
  const timer = setInterval(() => {
    const status = readFileSync(`/proc/${child.pid}/status`, "utf8");
    peak = Math.max(peak, Number(/RssAnon:\s*(\d+)/.exec(status)?.[1] ?? 0));
  }, 50);
  child.once("exit", () => clearInterval(timer));
  return () => Math.round(peak / 1024);
}

/**
 * Pipes the generator into a command, and gives the command's time and memory.
 * @param {string} generate
 * @param {string[]} args
 */
export async function feed(generate, args) {
  const start = performance.now();
  const source = spawn(stress, generate.split(" "), { stdio: ["ignore", "pipe", "inherit"] });
  const child = spawn(binary, args, { stdio: [source.stdout, "inherit", "inherit"] });
  const peak = watchMemory(child);
  const [status] = await once(child, "exit").finally(() => source.kill());
  source.stdout.destroy();
  if (status !== 0) throw new Error(`unasked ${args.join(" ")} failed`);
  return { seconds: secondsSince(start), memoryMiB: peak() };
}

export const info = (/** @type {string} */ dataset) =>
  JSON.parse(execFileSync(binary, ["info", dataset, "--json"], { encoding: "utf8" }));

/**
 * Serves a dataset on one thread for as long as `work` takes.
 * @template T
 * @param {string} dataset
 * @param {(server: { url: string, listeningSeconds: number, readySeconds: number, peakMiB(): number }) => Promise<T>} work
 * @param {string} [server] another binary to serve with
 */
export async function serving(dataset, work, server = binary) {
  const start = performance.now();
  const args = ["serve", dataset, "--listen", "127.0.0.1:0", "--threads", "1", "--reload-interval", "100ms"];
  const child = spawn(server, [...args, "--log-level", "warn"], { stdio: ["ignore", "pipe", "inherit"] });
  try {
    const peakMiB = watchMemory(child);
    const [line] = await once(createInterface(child.stdout), "line");
    const [url, listeningSeconds] = [String(line).replace("Listening on ", ""), secondsSince(start)];
    while (!(await fetch(`${url}/readyz`)).ok) await sleep(20);
    return await work({ url, listeningSeconds, readySeconds: secondsSince(start), peakMiB });
  } finally {
    child.kill("SIGKILL");
  }
}

/**
 * Checks every planted password of so many lines, and some strangers. Gives how many of each.
 * @param {string} url
 * @param {number} lines
 */
export async function checkPlanted(url, lines) {
  const rows = execFileSync(stress, ["planted", String(lines)], { encoding: "utf8" })
    .trim()
    .split("\n");
  const planted = rows.map((row) => row.split("\t"));
  const strangers = planted.slice(0, 64).map(([, password]) => ["null", `not ${password}`]);
  const asked = [...planted, ...strangers];
  const child = spawn(binary, ["check", "--url", url, "--json"], { stdio: ["pipe", "pipe", "inherit"] });
  child.stdin.end(asked.map(([, password]) => `${password}\n`).join(""));
  const counts = [];
  for await (const line of createInterface(child.stdout)) counts.push(String(JSON.parse(line).count));
  if (counts.join() !== asked.map(([count]) => count).join()) throw new Error("a count came back wrong");
  return { planted: planted.length, strangers: strangers.length };
}
