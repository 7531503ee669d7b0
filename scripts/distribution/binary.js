// One target's binary, as an archive and as an npm package.
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { compile } from "./compile.js";
import { addLicences, archive, releaseFile, staging } from "./files.js";
import { NOTICES, notices } from "./notices.js";
import { packPlatform } from "./npm.js";
import { refusePrivatePaths } from "./private-paths.js";
import { version } from "./version.js";

/** @typedef {import("./targets.js").Target} Target */

export const archiveOf = (/** @type {Target} */ { name, os }) =>
  releaseFile(`${name}.${os === "win32" ? "zip" : "tar.gz"}`);

/** @param {Target} target */
export const releaseBinary = async (target) => packBinary(await compile(target), target);

/**
 * @param {string} binary
 * @param {Target} target
 */
export function packBinary(binary, target) {
  return staging(async (parent) => {
    const name = `unasked-${version}-${target.name}`;
    const folder = join(parent, name);
    mkdirSync(folder);
    copyFileSync(binary, join(folder, target.program));
    addLicences(folder);
    writeFileSync(join(folder, NOTICES), notices("unasked", target.triple));
    refusePrivatePaths(folder);
    await archive(parent, archiveOf(target), name);
    await packPlatform(folder, target);
  });
}
