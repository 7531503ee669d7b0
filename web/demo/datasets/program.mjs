// Runs the `unasked` binary for the dataset builder.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

/** How `unasked build` begins its advice that a dataset would be cheaper with other flags. */
const COST_ADVICE = [
  "warning: a lookup moves",
  "warning: a new client first moves",
  "warning: a browser computes",
  "warning: an answer takes",
  "warning: downloading everything is cheaper",
  "With --engine download",
];

/**
 * Tells whether the command succeeded. `shown` says which of its messages are printed.
 * @param {string} binary
 * @param {string[]} args
 * @param {"all" | "all but cost advice" | "none"} shown
 */
export async function succeeds(binary, args, shown) {
  const stderr = /** @type {const} */ ({ all: "inherit", "all but cost advice": "pipe", none: "ignore" })[shown];
  const child = spawn(binary, args, { stdio: ["ignore", "ignore", stderr] });
  if (child.stderr) {
    createInterface({ input: child.stderr }).on("line", (line) => {
      if (!COST_ADVICE.some((start) => line.startsWith(start))) console.error(line);
    });
  }
  const [status] = await once(child, "close");
  return status === 0;
}
