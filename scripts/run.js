import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { root } from "./paths.js";

/** @typedef {{ cwd?: string, env?: NodeJS.ProcessEnv }} RunOptions */

/** npm is a batch file on Windows, which only a shell can start. */
const needsShell = (/** @type {string} */ program) => program === "npm" && process.platform === "win32";

/**
 * Runs a program on this terminal, and rejects unless it exits with 0.
 * @param {string} program
 * @param {string[]} args
 * @param {RunOptions} [options]
 */
export async function run(program, args, { cwd = root, env } = {}) {
  const child = spawn(program, args, {
    cwd,
    env: { ...process.env, ...env },
    stdio: "inherit",
    shell: needsShell(program),
  });
  const stop = () => child.kill();
  process.once("exit", stop);
  const [status, signal] = await once(child, "exit").finally(() => process.off("exit", stop));
  if (status !== 0) throw new Error(`\`${[program, ...args].join(" ")}\` ended with ${signal ?? `status ${status}`}`);
}

/**
 * Runs a program that npm installed.
 * @param {string} script its path inside node_modules
 * @param {string[]} args
 * @param {RunOptions} [options]
 */
export function runPackage(script, args, options) {
  return run(process.execPath, [join(root, "node_modules", script), ...args], options);
}

/**
 * What a program prints, or undefined if it is missing or fails.
 * @param {string} program
 * @param {string[]} args
 */
export function output(program, args) {
  const { status, stdout } = spawnSync(program, args, { cwd: root, encoding: "utf8" });
  return status === 0 ? stdout.trim() : undefined;
}

/**
 * Announces a piece of work, and how long it took.
 * @template T
 * @param {string} title
 * @param {() => Promise<T>} work
 */
export async function step(title, work) {
  const start = performance.now();
  console.error(`\n==> ${title}`);
  const result = await work();
  console.error(`<== ${title}: ${((performance.now() - start) / 1000).toFixed(1)} s`);
  return result;
}

/**
 * Runs a script's body. A failure ends it, and the programs that it started, with one line.
 * @param {() => Promise<unknown>} body
 */
export async function main(body) {
  process.once("SIGINT", () => process.exit(130));
  process.once("SIGTERM", () => process.exit(143));
  try {
    await body();
  } catch (error) {
    console.error(`\nerror: ${error instanceof Error ? error.message : error}`);
    process.exit(1);
  }
}
