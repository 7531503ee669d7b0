// `npm test`, and with --full `npm run test:full`. Names after `--` pick stages: `npm test -- lint rust`.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { buildApp } from "./apps.js";
import { ensureArm, KERNELS } from "./arm.js";
import { testDistribution } from "./distribution/test.js";
import { root } from "./paths.js";
import { lintPython, testPython, testPythonInstall } from "./python.js";
import { checkCrates, ensureRelease } from "./release.js";
import { main, run, runPackage, step } from "./run.js";
import { testRuntimes } from "./runtimes.js";
import { buildSdk } from "./sdk.js";
import {
  ensureChromium,
  ensureFromCargo,
  ensureFromConda,
  ensurePackages,
  ensureProgram,
  ensureRustLinters,
  ensureRustProgram,
} from "./setup.js";
import { buildBindgen, cargoForWasm } from "./wasm.js";

const denyWarnings = ["--", "-D", "warnings"];
const PEERS = ["peers/chalamet", "peers/fhe"];
/** Counts the instructions of a lookup, to show that they do not depend on the key. */
const VALGRIND_TEST = "valgrind_counts";
const fullFolder = join(root, "e2e/full");

/** @param {string[]} args */
const playwright = (...args) => runPackage("@playwright/test/cli.js", ["test", "--config", ...args]);

/** @param {string} folder */
const vitest = (folder) => runPackage("vitest/vitest.mjs", ["run", "--config", `${folder}/vitest.config.ts`]);

/** @type {Record<string, () => Promise<unknown>>} */
const quick = {
  async lint() {
    await ensureRustLinters();
    for (const folder of [".", "fuzz", ...PEERS])
      await run("cargo", ["fmt", "--all", "--check"], { cwd: join(root, folder) });
    await runPackage("@biomejs/biome/bin/biome", ["ci", "--error-on-warnings"]);
    await runPackage("typescript/bin/tsc", []);
    // Knip finds unused npm packages. A lint in Cargo.toml has Clippy find unused crates.
    await runPackage("knip/bin/knip.js", ["--include", "dependencies", "--treat-config-hints-as-errors"]);
    await lintPython();
    const lintWasm = async () => {
      // Between them, these hold every line that a browser gets.
      for (const features of ["", "hinted,bfv,group", "vault"]) {
        await cargoForWasm("clippy", ["--features", features, ...denyWarnings]);
      }
    };
    const lintNative = async () => {
      const everything = ["--workspace", "--exclude", "unasked-wasm", "--all-targets"];
      const clientAlone = ["-p", "unasked", "--no-default-features"];
      for (const which of [everything, clientAlone]) {
        await run("cargo", ["clippy", "--locked", ...which, ...denyWarnings]);
      }
    };
    await Promise.all([lintNative(), lintWasm()]);
  },
  async rust() {
    await run("cargo", ["test", "--locked"]);
    // Cargo alone leaves these out, since their data comes from npm.
    await run("cargo", ["test", "--locked", "--lib", "--", "--ignored", "corpora"]);
    if (process.platform !== "linux") return console.error(`Skipping ${VALGRIND_TEST}: Valgrind needs Linux.`);
    await ensureProgram(["valgrind"], "valgrind");
    await run("cargo", ["test", "--locked", "--lib", "--", "--ignored", VALGRIND_TEST]);
  },
  python: testPython,
  node: () => vitest("e2e"),
  async chromium() {
    await ensureChromium();
    await Promise.all([buildApp("demo"), buildApp("extension")]);
    await playwright("e2e");
  },
};

/** @type {Record<string, () => Promise<unknown>>} */
const slow = {
  async slow() {
    console.error(`Skipping corpora and ${VALGRIND_TEST}: they belong to the stage "rust".`);
    const skips = ["--skip", "corpora", "--skip", VALGRIND_TEST];
    await run("cargo", ["test", "--locked", "--", "--ignored", ...skips, "--test-threads=1"]);
  },
  async papers() {
    for (const example of ["batch_codes", "mulpir_circuits"])
      await run("cargo", ["run", "--locked", "--example", example]);
  },
  async release() {
    await ensureRelease();
    await vitest("e2e/full/release");
    await checkCrates();
  },
  async neon() {
    if (process.arch === "arm64") return run("cargo", ["test", "--locked", ...KERNELS, "kernel"]);
    const { args, env } = await ensureArm();
    // This CPU has every instruction that a kernel uses.
    return run("cargo", ["test", "--locked", ...args, "kernel"], { env: { ...env, QEMU_CPU: "max" } });
  },
  clients: () => run(process.execPath, ["server/tests/clients/run.mjs"]),
  async firefox() {
    await ensurePackages(fullFolder);
    await ensureProgram(["firefox-esr", "firefox"], "firefox-esr");
    await buildApp("extension");
    const webExt = join(fullFolder, "node_modules/web-ext/bin/web-ext.js");
    const env = { NO_UPDATE_NOTIFIER: "1" };
    await run(process.execPath, [webExt, "lint", "-s", "web/extension/dist/firefox", "--warnings-as-errors"], { env });
    await playwright("e2e/full/firefox.config.ts");
  },
  runtimes: testRuntimes,
  async packaging() {
    await ensurePackages(fullFolder);
    await ensureChromium();
    await playwright("e2e/full/packaging.config.ts", "tarball");
  },
  async "wasm-pack"() {
    await ensureRustProgram("wasm-pack");
    // The test keeps wasm-pack off the network, so all that it would download comes first.
    const version = /"wasm-bindgen"\s+version = "(.+)"/.exec(readFileSync(join(root, "Cargo.lock"), "utf8"))?.[1];
    // Only its own version matters, and a mirror may lack the very latest crates that its lock file names.
    await ensureFromCargo("wasm-bindgen-cli", version, { program: "wasm-bindgen", locked: false });
    await run("cargo", ["fetch", "--locked"]);
    await vitest("e2e/full/wasm-pack");
  },
  async cluster() {
    const kubernetes = { "kube-apiserver": "kubernetes-server", kubectl: "kubernetes-client", helm: "kubernetes-helm" };
    await ensureFromConda({ weed: "seaweedfs", traefik: "traefik", etcd: "etcd", ...kubernetes });
    await ensureProgram(["curl"], "curl");
    if (process.platform === "linux") await ensureProgram(["systemd-analyze"], "systemd");
    await vitest("e2e/cluster");
  },
  async peers() {
    const env = { CARGO_TARGET_DIR: join(root, "peers/target") };
    for (const peer of PEERS)
      await run("cargo", ["clippy", "--locked", ...denyWarnings], { cwd: join(root, peer), env });
  },
  async licences() {
    await ensureRustProgram("cargo-deny");
    await run("cargo-deny", ["--workspace", "check", "licenses", "sources"]);
  },
  "git-install": () => playwright("e2e/full/packaging.config.ts", "git-install"),
  "pip-install": testPythonInstall,
  distribution: testDistribution,
};

await main(async () => {
  const { values, positionals } = parseArgs({ options: { full: { type: "boolean" } }, allowPositionals: true });
  const stages = { ...quick, ...slow };
  const names = positionals.length > 0 ? positionals : Object.keys(values.full ? stages : quick);
  const chosen = names.map((name) => {
    const stage = stages[name];
    if (!stage) throw new Error(`there is no stage "${name}"; there are ${Object.keys(stages).join(", ")}`);
    return { name, stage };
  });
  rmSync(join(root, "test-results"), { recursive: true, force: true });
  // First, or it would wait for the lock on Cargo's folder.
  await Promise.all([buildBindgen(), ensurePackages()]);
  // Side by side, as each has long stretches on one core. Every later stage uses the binary that this builds.
  await Promise.all([step("Compiling the tests", () => run("cargo", ["test", "--locked", "--no-run"])), buildSdk()]);
  for (const { name, stage } of chosen) await step(`Stage ${name}`, stage);
  console.error(`\nPassed: ${names.join(", ")}`);
});
