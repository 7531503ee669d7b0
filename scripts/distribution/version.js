// The one version that every file of a release has.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../paths.js";

const read = (/** @type {string} */ file) => readFileSync(join(root, file), "utf8");

/** @type {{ version: string, license: string, engines: object }} */
export const sdkManifest = JSON.parse(read("web/sdk/package.json"));
export const { version } = sdkManifest;

/**
 * Fails unless the manifests agree with each other, and with the tag if there is one.
 * @param {string} [tag]
 */
export function checkVersion(tag) {
  const others = {
    "Cargo.toml": /^version = "(.+)"/m.exec(read("Cargo.toml"))?.[1],
    "package.json": JSON.parse(read("package.json")).version,
  };
  for (const [file, other] of Object.entries(others)) {
    if (other !== version) throw new Error(`${file} has the version ${other}, but web/sdk/package.json has ${version}`);
  }
  if (tag !== undefined && tag !== `v${version}`) {
    throw new Error(`the tag is "${tag}", but the version is ${version}, whose tag is "v${version}"`);
  }
}
