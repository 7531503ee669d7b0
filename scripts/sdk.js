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
 */
async function bundle(name, external, source = name) {
  const { build } = await import("rolldown");
  await build({
    input: join(sdk, "src", `${source}.ts`),
    external,
    makeAbsoluteExternalsRelative: false,
    transform: { target: "es2022" },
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

/** Bundles the TypeScript with the WebAssembly that was built last. */
export async function packageSdk() {
  rmSync(dist, { recursive: true, force: true });
  mkdirSync(join(dist, "wasm"), { recursive: true });
  // Two self-contained files, so that a cold page waits for no chain of imports.
  await bundle("index", /\.embedded\.js$/);
  await bundle("worker", /^$/, "compute/worker");
  for (const name of ["element", "hibp", "zxcvbn", "testing"]) await bundle(name, /^\.+\/(index|errors)\.js$|^@/);
  embed("worker", readFileSync(join(dist, "worker.js"), "utf8").replace(/\/\/# source.*/, ""));
  for (const name of wasmModules) {
    const file = join(wasmFolder, `${name}.wasm`);
    copyFileSync(file, join(dist, "wasm", `${name}.wasm`));
    embed(name, readFileSync(file, "base64"));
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
