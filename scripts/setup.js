// Installs what the other scripts need. Each function does nothing when its tool is already there.
import { existsSync, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { findChromium, findPrograms, isProgram, root, tools } from "./paths.js";
import { output, run, runPackage, step } from "./run.js";

/** @param {string} [folder] one that has a package-lock.json */
export async function ensurePackages(folder = root) {
  const modified = (/** @type {string} */ file) =>
    statSync(join(folder, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (modified("node_modules/.package-lock.json") >= modified("package-lock.json")) return;
  // An npm that is installing this checkout somewhere else passes on settings that are not meant for this install.
  const env = { npm_config_global: "false", npm_config_prefix: undefined, INIT_CWD: undefined };
  await step("Installing npm packages", () => run("npm", ["ci", "--include=dev"], { cwd: folder, env }));
}

export function ensureRust() {
  if (!output("cargo", ["--version"])) throw new Error("Rust is missing. Install it from https://rustup.rs.");
}

/** @param {string} target */
export async function ensureRustTarget(target) {
  ensureRust();
  if (existsSync(output("rustc", ["--print", "target-libdir", "--target", target]) ?? "")) return;
  await step(`Installing Rust's ${target} target`, () => run("rustup", ["target", "add", target]));
}

export async function ensureRustLinters() {
  ensureRust();
  if (output("cargo", ["fmt", "--version"]) && output("cargo", ["clippy", "--version"])) return;
  await step("Installing rustfmt and Clippy", () => run("rustup", ["component", "add", "rustfmt", "clippy"]));
}

/**
 * Installs Debian packages, named with spaces between, where that takes no password: as root.
 * @param {string} name
 */
async function installSystemPackage(name) {
  if (process.getuid?.() !== 0 || findPrograms("apt-get").length === 0) {
    throw new Error(`These tests need ${name}. On Debian: sudo apt-get install ${name}`);
  }
  const env = { DEBIAN_FRONTEND: "noninteractive" };
  await step(`Installing ${name}`, async () => {
    await run("apt-get", ["update", "-qq"], { env });
    await run("apt-get", ["install", "-qq", "--no-install-recommends", ...name.split(" ")], { env });
  });
}

/**
 * @param {string[]} programs the names that it may have
 * @param {string} debianPackage
 */
export async function ensureProgram(programs, debianPackage) {
  if (findPrograms(...programs).length === 0) await installSystemPackage(debianPackage);
}

/** Takes the Chromium on PATH, then Playwright's download, then the system's package. */
export async function ensureChromium() {
  if (findChromium()) return;
  process.env.PLAYWRIGHT_BROWSERS_PATH ??= join(tools, "browsers");
  const { chromium } = await import("@playwright/test");
  if (isProgram(chromium.executablePath())) return;
  const download = () => runPackage("@playwright/test/cli.js", ["install", "--no-shell", "chromium"]);
  await step("Downloading Chromium into .tools", download).catch(() => installSystemPackage("chromium"));
}

/**
 * Puts programs on PATH, from conda-forge where they are missing.
 * @param {Record<string, string>} packages by the program that each gives
 */
export async function ensureFromConda(packages) {
  const folderOf = (/** @type {string} */ name) => join(tools, "conda", name);
  for (const [program, name] of Object.entries(packages)) {
    process.env.PATH += delimiter + join(folderOf(name), "bin");
    if (findPrograms(program).length > 0) continue;
    const [installer] = findPrograms("micromamba", "mamba", "conda");
    if (!installer) throw new Error(`These tests need ${program}. Install it, or micromamba to fetch it with.`);
    const from = ["--override-channels", "--channel", "conda-forge"];
    await step(`Installing ${name}`, () =>
      run(installer, ["create", "-qy", "--prefix", folderOf(name), ...from, name]),
    );
  }
}

/**
 * Puts a Rust program on PATH, built from source where it is missing.
 * @param {string} name the crate's
 * @param {string} [version] by default, the latest
 */
export async function ensureFromCargo(name, version, { program = name, locked = true } = {}) {
  process.env.PATH += delimiter + join(tools, "bin");
  if (findPrograms(program).length > 0) return;
  const which = [...(locked ? ["--locked"] : []), "--bin", program, version ? `${name}@${version}` : name];
  await step(`Building ${name}`, () => run("cargo", ["install", "--debug", "--root", tools, ...which]));
}

/**
 * The same for one that conda-forge has built already, where there is a way to fetch that.
 * @param {string} name
 */
export function ensureRustProgram(name) {
  return findPrograms("micromamba").length > 0 ? ensureFromConda({ [name]: name }) : ensureFromCargo(name);
}
