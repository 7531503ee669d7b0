#!/usr/bin/env node
// Runs this platform's binary, and ends as it does.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";
import { dirname, join } from "node:path";

const require = createRequire(import.meta.url);
const onWindows = process.platform === "win32";

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`error: ${message}`);
  // The binary's status for an error. Its 1 means "breached" or "missing".
  process.exit(2);
}

function findBinary() {
  const { name, version, optionalDependencies } = require(join(import.meta.dirname, "package.json"));
  const platform = `${process.platform}-${process.arch}`;
  const wanted = `${name}-${platform}`;
  if (!(wanted in optionalDependencies)) {
    const platforms = Object.keys(optionalDependencies).map((other) => other.slice(name.length + 1));
    fail(`${name} has no binary for ${platform}, only for ${platforms.join(", ")}. Build it from source with Cargo.`);
  }
  const advice = `Install its version ${version} beside ${name}, and do not omit optional dependencies.`;
  let manifest;
  try {
    manifest = require.resolve(`${wanted}/package.json`);
  } catch {
    fail(`the package ${wanted}, which holds the binary, is not installed. ${advice}`);
  }
  const installed = require(manifest).version;
  if (installed !== version) fail(`the package ${wanted} has the version ${installed}. ${advice}`);
  return join(dirname(manifest), onWindows ? "unasked.exe" : "unasked");
}

const binary = findBinary();

/** @type {NodeJS.Signals[]} */
const forwarded = onWindows ? ["SIGINT"] : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];
// Windows gives Ctrl-C to the binary too, and `kill` there would end it with no time to finish.
for (const signal of forwarded) process.on(signal, () => onWindows || child.kill(signal));

const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`cannot run ${binary}: ${error.message}`));
child.on("exit", (status, signal) => {
  if (!signal) process.exit(status);
  // A shell stops its script only if the command died of the signal. For the others, this is the status it would give.
  process.exitCode = 128 + constants.signals[signal];
  if (forwarded.includes(signal)) process.removeAllListeners(signal).kill(process.pid, signal);
});
