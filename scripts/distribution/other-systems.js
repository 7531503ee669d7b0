// Checks from Linux that the code compiles for macOS and Windows. Zig has the C headers that the dependencies need.
import { run, step } from "../run.js";
import { ensureRustTarget } from "../setup.js";
import { targets } from "./targets.js";
import { ensureTools } from "./tools.js";

/** MinGW stands in for Visual C++, whose headers are only in Microsoft's SDK. */
const TRIPLES = targets.filter(({ os }) => os !== "linux").map(({ triple }) => triple.replace(/msvc$/, "gnu"));

export async function checkOtherSystems(triples = TRIPLES) {
  await ensureTools();
  for (const triple of triples) {
    await ensureRustTarget(triple);
    const args = ["check", "--locked", "--target", triple, "-p", "unasked", "-p", "unasked-python"];
    await step(`Checking ${triple}`, () => run("cargo-zigbuild", args));
  }
}
