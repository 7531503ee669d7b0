// The parts of a release, and the order in which they are made.
import { mkdirSync } from "node:fs";
import { step } from "../run.js";
import { buildSdk } from "../sdk.js";
import { releaseBinary } from "./binary.js";
import { writeChecksums } from "./checksums.js";
import { releaseExtension } from "./extension.js";
import { releaseFolder } from "./files.js";
import { releaseImage } from "./image.js";
import { packLauncher, packSdk } from "./npm.js";
import { releaseWheel } from "./wheel.js";

/** @typedef {import("./targets.js").Target} Target */

/** @param {(target: Target) => Promise<void>} make */
const forEachTarget = (make) => async (/** @type {Target[]} */ chosen) => {
  for (const target of chosen) await step(`For ${target.name}`, () => make(target));
};

/** @type {Record<string, (chosen: Target[]) => Promise<unknown>>} */
const parts = {
  binary: forEachTarget(releaseBinary),
  wheel: forEachTarget(releaseWheel),
  launcher: packLauncher,
  sdk: () => buildSdk().then(packSdk),
  extension: () => buildSdk().then(releaseExtension),
  image: forEachTarget(releaseImage),
  checksums: async () => writeChecksums(),
};

export const partNames = Object.keys(parts);

/**
 * @param {string[]} names
 * @param {Target[]} chosen
 */
export async function makeParts(names, chosen) {
  mkdirSync(releaseFolder, { recursive: true });
  // The sums are always written, so that they never describe older files.
  const wanted = [...names, "checksums"];
  for (const [name, make] of Object.entries(parts)) {
    if (wanted.includes(name)) await step(`Part ${name}`, () => make(chosen));
  }
}
