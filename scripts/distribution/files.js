// Where a release's files are put together, and where they end up.
import { copyFileSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { root } from "../paths.js";
import { run } from "../run.js";
import { ensurePython, python } from "./tools.js";
import { version } from "./version.js";

export const releaseFolder = join(root, "dist/release");

export const clearRelease = () => rmSync(releaseFolder, { recursive: true, force: true });

/** @param {string} ending */
export const releaseFile = (ending) => join(releaseFolder, `unasked-${version}-${ending}`);

/**
 * Lends `work` an empty folder beside the release's.
 * @param {(folder: string) => Promise<unknown>} work
 */
export async function staging(work) {
  mkdirSync(releaseFolder, { recursive: true });
  const folder = mkdtempSync(join(root, "dist/staging-"));
  try {
    await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** @param {string} folder */
export function addLicences(folder) {
  for (const file of ["LICENSE-MIT", "LICENSE-APACHE"]) copyFileSync(join(root, file), join(folder, file));
}

/**
 * Writes a folder's contents as an archive. Python does it, since the systems share no `zip` and no flags of `tar`.
 * @param {string} folder
 * @param {string} file whose name ends in .zip or .tar.gz
 * @param {string} [only] the one entry of the folder to take
 */
export async function archive(folder, file, only = ".") {
  await ensurePython();
  const format = file.endsWith(".zip") ? "zip" : "gztar";
  const code = "import shutil, sys; shutil.make_archive(*sys.argv[1:], owner='root', group='root')";
  await run(python, ["-c", code, file.replace(/\.(zip|tar\.gz)$/, ""), format, folder, only]);
}
