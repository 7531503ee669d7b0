// Builds client-wasm once for each feature set, into the SDK's source tree.
import { createHash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { binaryPath, cargoTarget, root } from "./paths.js";
import { output, run, runPackage, step } from "./run.js";
import { ensureRust, ensureRustTarget } from "./setup.js";

export const wasmFolder = join(root, "web/sdk/src/wasm");

const onDemand = ["oprf", "kinds", "hinted", "bfv", "group"];
/** The modules that hold a client. All have the same exports, so one piece of JavaScript glue serves them. */
const clientModules = ["packed", ...onDemand];
export const wasmModules = [...clientModules, "vault"];
const featuresOf = (/** @type {string} */ name) => (name === "packed" ? "" : name);

const target = "wasm32-unknown-unknown";
const cargoOutput = join(cargoTarget, target, "wasm", "unasked_wasm");
/** What wasm-bindgen wrote. These files keep their functions' names, for profilers. */
const boundFolder = join(cargoTarget, "bindings");
const settings = ["Cargo.toml", "Cargo.lock", "shared/Cargo.toml", "client-wasm/Cargo.toml"];

/**
 * @param {"build" | "clippy"} command
 * @param {string[]} args
 */
export async function cargoForWasm(command, args, { simd = true } = {}) {
  await ensureRustTarget(target);
  // Panic messages name source files, and must not say where this machine keeps them.
  const folders = {
    "/cargo": process.env.CARGO_HOME ?? join(homedir(), ".cargo"),
    "/rust": output("rustc", ["--print", "sysroot"]),
  };
  const flags = Object.entries(folders).map(([short, folder]) => `--remap-path-prefix=${folder}=${short}`);
  if (simd) flags.push("-Ctarget-feature=+simd128");
  const env = { CARGO_ENCODED_RUSTFLAGS: flags.join("\x1f") };
  const which = ["--locked", "--package", "unasked-wasm", "--target", target, "--profile", "wasm"];
  await run("cargo", [command, ...which, ...args], { env });
}

/** @type {Promise<void> | undefined} */
let bindgenBuilt;

export function buildBindgen() {
  ensureRust();
  bindgenBuilt ??= step("Building wasm-bindgen", () => run("cargo", ["build", "--locked", "-p", "unasked-bindgen"]));
  return bindgenBuilt;
}

/**
 * Compiles one module, and writes it as `file`.
 * @param {string} name
 * @param {string} file
 */
export async function compileWasm(name, file, { simd = true, features = featuresOf(name), shrunk = true } = {}) {
  await buildBindgen();
  // Every page loads this one, so its size counts. A profile of its own would compile the macros a second time.
  const small = name === "packed" ? ["--config", "profile.wasm.opt-level='s'"] : [];
  await cargoForWasm("build", ["--features", features, ...small], { simd });
  const folder = join(boundFolder, simd ? name : `${name}-scalar`);
  // A module imports its glue by this name, so all have the same.
  await run(binaryPath("debug", "unasked-bindgen"), [`${cargoOutput}.wasm`, folder, "glue"]);
  if (!shrunk) return cpSync(join(folder, "glue_bg.wasm"), file);
  // Functions that stay apart compress better than those that are inlined into their one caller.
  const passes = ["-O2", "--one-caller-inline-max-function-size=0", "--strip-target-features"];
  if (name === "packed") passes.push("--converge");
  await runPackage("binaryen/bin/wasm-opt", [join(folder, "glue_bg.wasm"), ...passes, "-o", file]);
}

/**
 * Writes the glue of some modules as a function, each call of which can hold an instance of its own.
 * @param {string} name
 * @param {string[]} modules
 */
function writeGlue(name, modules) {
  const read = (/** @type {string} */ file) => readFileSync(join(boundFolder, file), "utf8");
  // An import is compared with its body, since wasm-bindgen names some only by their number.
  const importsOf = (/** @type {string} */ module) =>
    read(`${module}/glue.js`).match(/^( +)__wb\w+: function\b[\s\S]*?^\1}.*,$/gm) ?? ["none was found"];
  const imports = modules.flatMap(importsOf);
  const widest = modules.find((module) => imports.every((code) => read(`${module}/glue.js`).includes(code)));
  if (!widest) throw new Error(`none of ${modules.join(", ")} has glue that serves all of them`);
  // Less the lines that look for the page's current script.
  const glue = read(`${widest}/glue.js`).replace(/if \(typeof document [^}]+}/, "");
  writeFileSync(join(wasmFolder, `${name}.js`), `export default function () {\n${glue}\nreturn wasm_bindgen;\n}\n`);
  const types = read(`${widest}/glue.d.ts`);
  const classes = [...types.matchAll(/export class (\w+)/g)].map(([, name]) => name);
  const exported = [
    "export type Exports = typeof wasm_bindgen;",
    ...classes.map((name) => `export type ${name} = wasm_bindgen.${name};`),
    "export default function (): Exports;",
  ];
  writeFileSync(join(wasmFolder, `${name}.d.ts`), `${types}\n${exported.join("\n")}\n`);
}

/** The source files of the last build, from the make rule that Cargo leaves beside it. */
function compiledSources() {
  const rule = readFileSync(`${cargoOutput}.d`, "utf8").trim();
  const paths = rule.slice(rule.indexOf(": ") + 2).split(/(?<!\\) /);
  return paths.map((path) => path.replaceAll("\\ ", " "));
}

/** @param {string[]} sources */
function fingerprint(sources) {
  const hash = createHash("sha256").update(output("rustc", ["--version"]) ?? "");
  for (const file of [...sources, ...settings, fileURLToPath(import.meta.url)]) {
    const path = resolve(root, file);
    hash.update(existsSync(path) ? readFileSync(path) : "missing");
  }
  return hash.digest("hex");
}

/**
 * Builds the modules whose sources have changed. Cargo cannot tell which, as all of them share one output file.
 *
 * With `hurried`, one larger module stands in for all those that a client loads on demand, which saves four builds.
 * It is not shrunk either.
 */
export async function buildWasm({ hurried = false } = {}) {
  mkdirSync(wasmFolder, { recursive: true });
  const fileOf = (/** @type {string} */ name) => join(wasmFolder, `${name}.wasm`);
  /** @type {Map<string, { name: string, sources: string[] }>} what this run has compiled, by its features */
  const compiled = new Map();
  for (const name of wasmModules) {
    const features = hurried && onDemand.includes(name) ? onDemand.join() : featuresOf(name);
    const stamp = join(boundFolder, `${name}.stamp`);
    if (existsSync(stamp) && existsSync(fileOf(name))) {
      const last = JSON.parse(readFileSync(stamp, "utf8"));
      const fits = [features, featuresOf(name)].includes(last.features);
      if (fits && last.fingerprint === fingerprint(last.sources)) continue;
    }
    const twin = compiled.get(features);
    if (twin) {
      cpSync(fileOf(twin.name), fileOf(name));
      cpSync(join(boundFolder, twin.name), join(boundFolder, name), { recursive: true });
    } else {
      await step(`Building ${name}.wasm`, async () => {
        await compileWasm(name, fileOf(name), { features, shrunk: features === featuresOf(name) });
        const gzipped = gzipSync(readFileSync(fileOf(name)), { level: 9 }).length;
        console.error(`${name}.wasm is ${(gzipped / 1024).toFixed(1)} KiB gzipped`);
      });
    }
    const sources = twin?.sources ?? compiledSources();
    compiled.set(features, { name, sources });
    writeFileSync(stamp, JSON.stringify({ features, fingerprint: fingerprint(sources), sources }));
  }
  writeGlue("engine", clientModules);
  writeGlue("vault", ["vault"]);
}
