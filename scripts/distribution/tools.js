// The release's tools from PyPI, in a Python environment of their own.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { tools } from "../paths.js";
import { run, step } from "../run.js";
import { ensureProgram } from "../setup.js";

/** Zig is the C compiler and the linker for Linux, and brings musl and the stubs of an old glibc. */
const PINNED = ["ziglang==0.15.2", "cargo-zigbuild==0.24.1", "maturin==1.17.0", "wheel==0.45.1"];

const onWindows = process.platform === "win32";
export const python = onWindows ? "python" : "python3";
const environment = join(tools, "distribution");
const programs = join(environment, onWindows ? "Scripts" : "bin");

export const ensurePython = () => ensureProgram([python], "python3 python3-venv");

/** Puts `cargo-zigbuild`, `maturin`, `wheel` and a Python that has Zig first on PATH. */
export async function ensureTools() {
  const stamp = join(environment, "installed");
  if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== PINNED.join()) {
    await ensurePython();
    await step("Installing Zig and maturin into .tools", async () => {
      await run(python, ["-m", "venv", environment]);
      await run(join(programs, python), ["-m", "pip", "install", "--quiet", "--only-binary", ":all:", ...PINNED]);
    });
    writeFileSync(stamp, PINNED.join());
  }
  if (!process.env.PATH?.startsWith(programs)) process.env.PATH = programs + delimiter + process.env.PATH;
}

/** Where Zig's own files are, after `ensureTools`. */
export function zigFolder() {
  const code = "import ziglang; print(ziglang.__path__[0])";
  return execFileSync(join(programs, python), ["-c", code], { encoding: "utf8" }).trim();
}
