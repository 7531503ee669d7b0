// The npm packages: the SDK, the launcher of the binary, and a package for each platform's binary.
// The SDK depends on neither of the others, so that its users download no binary.
import { cpSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { root } from "../paths.js";
import { run } from "../run.js";
import { addLicences, releaseFolder, staging } from "./files.js";
import { NOTICES, wasmNotices } from "./notices.js";
import { refusePrivatePaths } from "./private-paths.js";
import { targets } from "./targets.js";
import { sdkManifest, version } from "./version.js";

const LAUNCHER = "@unasked/server";

/**
 * @param {string} folder
 * @param {object} [manifest] to write there first
 */
async function pack(folder, manifest) {
  const { license } = sdkManifest;
  if (manifest) writeFileSync(join(folder, "package.json"), JSON.stringify({ ...manifest, version, license }, null, 2));
  // A relative path has no spaces for the shell that starts npm on Windows to split.
  await run("npm", ["pack", "--loglevel=warn", "--pack-destination", relative(folder, releaseFolder)], { cwd: folder });
}

/** Packs the SDK as it was built last. */
export function packSdk() {
  return staging(async (folder) => {
    for (const entry of ["package.json", "README.md", "dist"]) {
      cpSync(join(root, "web/sdk", entry), join(folder, entry), { recursive: true });
    }
    writeFileSync(join(folder, "dist", NOTICES), wasmNotices());
    refusePrivatePaths(folder);
    await pack(folder);
  });
}

/**
 * @param {string} folder which holds the binary and its licences
 * @param {import("./targets.js").Target} target
 */
export function packPlatform(folder, { name, os, cpu }) {
  return pack(folder, {
    name: `${LAUNCHER}-${name}`,
    description: `The binary that ${LAUNCHER} runs on ${name}`,
    os: [os],
    cpu: [cpu],
    // Yarn otherwise leaves it in a zip, where it cannot be run.
    preferUnplugged: true,
  });
}

export function packLauncher() {
  return staging(async (folder) => {
    cpSync(join(import.meta.dirname, "launcher"), folder, { recursive: true });
    addLicences(folder);
    await pack(folder, {
      name: LAUNCHER,
      description: "The `unasked` command, which builds datasets and answers private lookups",
      type: "module",
      engines: sdkManifest.engines,
      bin: { unasked: "unasked.js" },
      // npm installs only the one whose `os` and `cpu` fit.
      optionalDependencies: Object.fromEntries(targets.map(({ name }) => [`${LAUNCHER}-${name}`, version])),
    });
  });
}
