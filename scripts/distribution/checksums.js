import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { releaseFolder } from "./files.js";

const SUMS = "SHA256SUMS";

/** Lists every file of the release as `sha256sum` does. */
export function writeChecksums() {
  const files = readdirSync(releaseFolder).filter((file) => file !== SUMS);
  const lines = files.sort().map((file) => {
    const bytes = readFileSync(join(releaseFolder, file));
    return `${createHash("sha256").update(bytes).digest("hex")}  ${file}\n`;
  });
  writeFileSync(join(releaseFolder, SUMS), lines.join(""));
}
