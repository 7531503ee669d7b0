// Builds dist/chromium and dist/firefox, which differ only in their manifests.
import { cp, rm, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build } from "vite";
import { manifests } from "./manifest.mjs";

/** @param {string} path */
const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const common = here("dist/common");
/** @type {import("vite").InlineConfig} */
const config = { configFile: false, logLevel: "warn", root: here("src"), publicDir: here("public") };
// Not minified, so that users and store reviewers can read what runs on every page.
const output = { outDir: common, emptyOutDir: false, minify: false, assetsInlineLimit: 0, modulePreload: false };

await rm(here("dist"), { recursive: true, force: true });
await build({
  ...config,
  worker: { format: "es" },
  build: {
    ...output,
    rolldownOptions: {
      input: {
        background: here("src/background/main.ts"),
        notice: here("src/notice.html"),
        popup: here("src/popup.html"),
        options: here("src/options.html"),
        warning: here("src/warning.html"),
      },
      output: { entryFileNames: "[name].js" },
    },
  },
});
// A content script cannot be a module.
await build({
  ...config,
  build: {
    ...output,
    rolldownOptions: { input: here("src/content/main.ts"), output: { format: "iife", entryFileNames: "content.js" } },
  },
});

for (const [browser, manifest] of Object.entries(manifests)) {
  await cp(common, here(`dist/${browser}`), { recursive: true });
  await writeFile(here(`dist/${browser}/manifest.json`), `${JSON.stringify(manifest, null, 2)}\n`);
}
await rm(common, { recursive: true });
