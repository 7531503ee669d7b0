// The browser extension, as each browser's store takes it.
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildApp } from "../apps.js";
import { root } from "../paths.js";
import { addLicences, archive, releaseFile, staging } from "./files.js";
import { NOTICES, wasmNotices } from "./notices.js";
import { refusePrivatePaths } from "./private-paths.js";

/** Builds it around the SDK that was built last. */
export async function releaseExtension() {
  await buildApp("extension");
  for (const browser of ["chromium", "firefox"]) {
    await staging(async (folder) => {
      cpSync(join(root, "web/extension/dist", browser), folder, { recursive: true });
      addLicences(folder);
      writeFileSync(join(folder, NOTICES), wasmNotices());
      refusePrivatePaths(folder);
      await archive(folder, releaseFile(`extension-${browser}.zip`));
    });
  }
}
