// The systems that a release is made for.

/**
 * @typedef {object} Target
 * @property {string} name as `process.platform` and `process.arch` spell it
 * @property {string} os
 * @property {string} cpu
 * @property {string} triple Rust's name for it
 * @property {string} program the binary's file name
 */

/** @type {Target[]} */
export const targets = [
  { os: "linux", cpu: "x64", triple: "x86_64-unknown-linux-musl" },
  { os: "linux", cpu: "arm64", triple: "aarch64-unknown-linux-musl" },
  { os: "darwin", cpu: "x64", triple: "x86_64-apple-darwin" },
  { os: "darwin", cpu: "arm64", triple: "aarch64-apple-darwin" },
  { os: "win32", cpu: "x64", triple: "x86_64-pc-windows-msvc" },
].map((target) => ({
  ...target,
  name: `${target.os}-${target.cpu}`,
  program: target.os === "win32" ? "unasked.exe" : "unasked",
}));

export const hostName = `${process.platform}-${process.arch}`;

/** @param {string} name */
export function targetNamed(name) {
  const target = targets.find((target) => target.name === name);
  if (target) return target;
  throw new Error(`there is no target "${name}"; there are ${targets.map((target) => target.name).join(", ")}`);
}
