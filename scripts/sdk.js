// Builds the npm package: web/sdk/dist.
import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "./paths.js";
import { runPackage, step } from "./run.js";
import { ensurePackages } from "./setup.js";
import { buildWasm, wasmFolder, wasmModules } from "./wasm.js";

const sdk = join(root, "web/sdk");
const dist = join(sdk, "dist");

/**
 * @param {string} name
 * @param {RegExp} external the imports to leave as they are written
 * @param {{ source?: string, define?: Record<string, string> }} [options]
 */
async function bundle(name, external, { source = name, define = {} } = {}) {
  const { build } = await import("rolldown");
  await build({
    input: join(sdk, "src", `${source}.ts`),
    external,
    makeAbsoluteExternalsRelative: false,
    transform: { target: "es2022", define },
    output: {
      file: join(dist, `${name}.js`),
      format: "es",
      minify: true,
      sourcemap: true,
      // There must be one error class, for `instanceof`.
      paths: (id) => (id.endsWith("/errors.js") ? "./index.js" : id),
    },
  });
}

/**
 * Copies a file into a module of its own. The SDK imports that where the file cannot be fetched: in Node, and after
 * bundlers that move code and leave its files behind.
 * @param {string} name
 * @param {string} text
 */
function embed(name, text) {
  writeFileSync(join(dist, "wasm", `${name}.embedded.js`), `export default ${JSON.stringify(text)};\n`);
}

/**
 * A WebAssembly file with its name in a custom section, by which the SDK knows what a `wasmModule` can do.
 * @param {string} name
 */
function labelled(name) {
  const title = "unasked";
  const section = [title.length, ...Buffer.from(title + name)];
  return Buffer.concat([readFileSync(join(wasmFolder, `${name}.wasm`)), Buffer.from([0, section.length, ...section])]);
}

/** Bundles the TypeScript with the WebAssembly that was built last. */
export async function packageSdk() {
  rmSync(dist, { recursive: true, force: true });
  mkdirSync(join(dist, "wasm"), { recursive: true });
  // Two self-contained files, so that a cold page waits for no chain of imports.
  await bundle("index", /\.embedded\.js$/);
  await bundle("worker", /^$/, { source: "compute/worker" });
  const mainEntry = /^\.+\/(index|errors)\.js$|^@/;
  for (const name of ["element", "hibp", "zxcvbn", "testing"]) await bundle(name, mainEntry);
  // Cloudflare's bundler would copy in every embedded file, and none can be used there. This build drops the imports.
  const define = { "globalThis.navigator.userAgent": '"Cloudflare-Workers"' };
  await bundle("workerd/index", /\.embedded\.js$/, { source: "index", define });
  for (const name of ["hibp", "testing"]) await bundle(`workerd/${name}`, mainEntry, { source: name });
  embed("worker", readFileSync(join(dist, "worker.js"), "utf8").replace(/\/\/# source.*/, ""));
  for (const name of wasmModules) {
    const bytes = labelled(name);
    writeFileSync(join(dist, "wasm", `${name}.wasm`), bytes);
    embed(name, bytes.toString("base64"));
  }
  await runPackage("typescript/bin/tsc", ["--project", join(sdk, "tsconfig.types.json")]);
  for (const file of ["LICENSE-MIT", "LICENSE-APACHE"]) {
    if (existsSync(join(root, file))) copyFileSync(join(root, file), join(dist, file));
  }
}

export async function buildSdk() {
  await ensurePackages();
  await buildWasm();
  await step("Bundling the SDK", packageSdk);
}
