// One target's Python wheel. It uses the stable ABI, so it serves every supported Python.
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../paths.js";
import { run } from "../run.js";
import { ensureRustTarget } from "../setup.js";
import { releaseFolder, staging } from "./files.js";
import { NOTICES, notices } from "./notices.js";
import { anonymousBuild, refusePrivatePaths } from "./private-paths.js";
import { ensureTools } from "./tools.js";
import { version } from "./version.js";

/** Zig links against glibc 2.17, whichever this machine has. */
const MANYLINUX = ["--zig", "--compatibility", "manylinux2014"];

/** @param {import("./targets.js").Target} target */
export async function releaseWheel(target) {
  // Python loads the wheel's library into its own process, which on most systems uses glibc.
  const triple = target.triple.replace(/musl$/, "gnu");
  await ensureRustTarget(triple);
  await ensureTools();
  await staging(async (folder) => {
    const args = ["--release", "--locked", "--target", triple, "--out", folder];
    const options = { cwd: join(root, "client-python"), env: anonymousBuild() };
    await run("maturin", ["build", ...args, ...(target.os === "linux" ? MANYLINUX : [])], options);

    await run("wheel", ["unpack", ...readdirSync(folder)], { cwd: folder });
    const contents = join(folder, `unasked-${version}`);
    const metadata = join(contents, `unasked-${version}.dist-info`);
    // Maturin's list of components names our crates by their paths on this machine.
    rmSync(join(metadata, "sboms"), { recursive: true, force: true });
    writeFileSync(join(metadata, "licenses", NOTICES), notices("unasked-python", triple));
    refusePrivatePaths(contents);
    await run("wheel", ["pack", contents, "--dest-dir", releaseFolder]);
  });
}
