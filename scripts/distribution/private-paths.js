// Keeps the folders of the machine that builds out of what it builds.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve, sep } from "node:path";
import { cargoTarget, root } from "../paths.js";

const sysroot = () => execFileSync("rustc", ["--print", "sysroot"], { encoding: "utf8" }).trim();

/** By the names that stand for them. Cargo already names the workspace's own files by relative paths. */
const folders = () => ({
  "/cargo": resolve(process.env.CARGO_HOME ?? join(homedir(), ".cargo")),
  "/rust": sysroot(),
  "/target": cargoTarget,
});

/**
 * The environment for a build whose panic messages name none of these folders, and which has no symbols.
 * @param {string[]} moreFlags for rustc
 */
export function anonymousBuild(moreFlags = []) {
  const remaps = Object.entries(folders()).map(([short, folder]) => `--remap-path-prefix=${folder}=${short}`);
  return { CARGO_ENCODED_RUSTFLAGS: [...remaps, "-Cstrip=symbols", ...moreFlags].join("\x1f") };
}

/**
 * Catches what rustc's flags do not reach, such as the assertions of a dependency's C.
 * @param {string} folder whose files are about to be packed
 */
export function refusePrivatePaths(folder) {
  const paths = [root, ...Object.values(folders())].map((path) => resolve(path) + sep);
  // A folder at the top, such as /src, says nothing of the machine, and is part of many innocent paths.
  const telling = paths.filter((path) => path.split(sep).length > 3);
  for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile()) continue;
    const bytes = readFileSync(join(entry.parentPath, entry.name));
    const held = telling.find((path) => bytes.includes(path));
    if (held) throw new Error(`${entry.name} holds the path ${held}`);
  }
}
