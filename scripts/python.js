// The checks of client-python/. Their tools go into a virtual environment in .tools.
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { binaryPath, cargoTarget, findPrograms, root, tools } from "./paths.js";
import { run, step } from "./run.js";

const source = join(root, "client-python");
const isWindows = process.platform === "win32";

/** @param {string} environment */
const pythonIn = (environment) => join(environment, isWindows ? "Scripts/python.exe" : "bin/python");

/**
 * Makes a virtual environment that holds the development tools, and gives its Python.
 * @param {string} folder
 */
async function ensureEnvironment(folder) {
  const [wanted, installed] = [join(source, "requirements-dev.txt"), join(folder, "requirements-dev.txt")];
  const python = pythonIn(folder);
  const isCurrent = existsSync(installed) && readFileSync(installed).equals(readFileSync(wanted));
  if (isCurrent && existsSync(python)) return python;
  const [system] = process.env.PYTHON ? [process.env.PYTHON] : findPrograms(isWindows ? "python" : "python3");
  if (!system) throw new Error("These tests need Python 3.10 or later. On Debian: sudo apt-get install python3-venv");
  await step("Installing the Python tools", async () => {
    await run(system, ["-m", "venv", "--clear", folder]);
    await run(python, ["-m", "pip", "install", "--quiet", "--no-compile", "--requirement", wanted]);
  });
  cpSync(wanted, installed);
  return python;
}

const ensureTools = () => ensureEnvironment(join(tools, "python"));

/**
 * @param {string} python
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} [env]
 */
function pytest(python, args, env) {
  const UNASKED_BIN = process.env.UNASKED_BIN ?? binaryPath("debug");
  return run(python, ["-m", "pytest", "--quiet", ...args], { cwd: source, env: { UNASKED_BIN, ...env } });
}

export async function lintPython() {
  const python = await ensureTools();
  await run(python, ["-m", "ruff", "check"]);
  await run(python, ["-m", "ruff", "format", "--check"]);
  await run(python, ["-m", "mypy"], { cwd: source });
}

/** Lays the package out as a wheel would, and gives the folder that holds it. */
async function buildPackage() {
  // With the packages and targets of `cargo test`, every dependency has the same features and is already compiled.
  // Maturin would compile them all again for the client alone.
  const likeTheTests = ["-p", "unasked-core", "-p", "unasked", "--tests"];
  await run("cargo", ["build", "--locked", ...likeTheTests, "-p", "unasked-python", "--lib"], {
    env: { PYO3_BUILD_EXTENSION_MODULE: "1" },
  });
  const folder = join(cargoTarget, "python");
  const suffix = process.platform === "darwin" ? "dylib" : "so";
  const library = join(cargoTarget, "debug", isWindows ? "unasked_python.dll" : `libunasked_python.${suffix}`);
  rmSync(folder, { recursive: true, force: true });
  cpSync(join(source, "python"), folder, { recursive: true });
  cpSync(library, join(folder, "unasked", isWindows ? "_native.pyd" : "_native.abi3.so"));
  return folder;
}

export async function testPython() {
  const [python, PYTHONPATH] = await Promise.all([ensureTools(), buildPackage()]);
  await pytest(python, [], { PYTHONPATH });
}

/** Installs the last commit with pip, from a git URL and from a path, and tests each. It compiles once. */
export async function testPythonInstall() {
  const scratch = mkdtempSync(join(tmpdir(), "unasked-python-"));
  try {
    const python = await ensureEnvironment(join(scratch, "environment"));
    // This clone is older than what the first install compiles, so Cargo has nothing to do for the second.
    await run("git", ["clone", "--quiet", root, join(scratch, "clone")]);
    const fromGit = `git+${pathToFileURL(join(scratch, "clone"))}#subdirectory=client-python`;
    // In the usual target folder, the last commit's build could pass for that of the working tree.
    const env = {
      CARGO_TARGET_DIR: join(cargoTarget, "python-install"),
      MATURIN_PEP517_ARGS: "--profile dev --locked",
    };
    for (const from of [fromGit, "./client-python"]) {
      await run(python, ["-m", "pip", "install", from], { cwd: join(scratch, "clone"), env });
      await pytest(python, ["tests/test_lookups.py", "tests/test_fork.py", "tests/test_package.py"], {
        PYTHONPATH: "",
      });
      await run(python, ["-m", "pip", "uninstall", "--quiet", "--yes", "unasked"]);
    }
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
