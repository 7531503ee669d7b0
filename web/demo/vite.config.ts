import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { brotliCompress, gzip } from "node:zlib";
import { defineConfig, type Plugin } from "vite";

const POLICY = [
  "default-src 'none'",
  "script-src 'self' 'wasm-unsafe-eval'",
  "worker-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
].join("; ");

/** Left out of the dev server, which needs inline styles and a socket. */
const contentSecurityPolicy: Plugin = {
  name: "content-security-policy",
  apply: "build",
  transformIndexHtml: () => [
    { tag: "meta", attrs: { "http-equiv": "Content-Security-Policy", content: POLICY }, injectTo: "head-prepend" },
  ],
};

/** `unasked serve --web` sends these copies to the browsers that accept them. */
const precompress: Plugin = {
  name: "precompress",
  async writeBundle({ dir = "dist" }, bundle) {
    const compress = async (path: string) => {
      const bytes = await readFile(path);
      await writeFile(`${path}.gz`, await promisify(gzip)(bytes, { level: 9 }));
      // Brotli is slow, and an embedded copy is fetched only if its WebAssembly file cannot be.
      if (path.includes(".embedded-")) return;
      await writeFile(`${path}.br`, await promisify(brotliCompress)(bytes));
    };
    await Promise.all(Object.keys(bundle).map((file) => compress(join(dir, file))));
  },
};

export default defineConfig({
  base: "./",
  plugins: [contentSecurityPolicy, precompress],
  build: {
    // The policy allows no data: address, so nothing is inlined.
    assetsInlineLimit: 0,
    // The large chunks are the SDK's embedded copies of its WebAssembly, which load only on demand.
    chunkSizeWarningLimit: 1500,
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
    // Compressing takes nearly all of the build's time, as expected.
    rolldownOptions: { checks: { pluginTimings: false } },
  },
  worker: { format: "es" },
  server: { proxy: { "/v1": "http://127.0.0.1:8080" } },
});
