// Compiles the `unasked` program for one target.
import { join } from "node:path";
import { cargoTarget } from "../paths.js";
import { run } from "../run.js";
import { ensureRustTarget } from "../setup.js";
import { anonymousBuild } from "./private-paths.js";
import { ensureTools } from "./tools.js";

/**
 * Gives the binary's path.
 * @param {import("./targets.js").Target} target
 */
export async function compile({ os, triple, program }) {
  await ensureRustTarget(triple);
  if (os === "linux") await ensureTools();
  // Without this flag, Windows users would have to install Visual C++'s runtime.
  const env = anonymousBuild(os === "win32" ? ["-Ctarget-feature=+crt-static"] : []);
  const args = ["--release", "--locked", "--target", triple];
  await run("cargo", [os === "linux" ? "zigbuild" : "build", ...args], { env });
  return join(cargoTarget, triple, "release", program);
}
