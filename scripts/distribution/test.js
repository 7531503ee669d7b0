// The stage `distribution` of `npm run test:full`: makes a release, and installs it as users would.
import { run, runPackage } from "../run.js";
import { ensureFromConda, ensureProgram } from "../setup.js";
import { clearRelease } from "./files.js";
import { checkOtherSystems } from "./other-systems.js";
import { makeParts, partNames } from "./parts.js";
import { hostName, targetNamed } from "./targets.js";
import { checkVersion } from "./version.js";

export async function testDistribution() {
  if (hostName !== "linux-x64") return console.error("Skipping the distribution's tests: they need Linux on x86-64.");
  await ensureFromConda({ actionlint: "actionlint" });
  await run("actionlint", []);
  checkVersion();
  await checkOtherSystems();

  clearRelease();
  await makeParts(partNames, [targetNamed(hostName)]);
  // Of arm64's files, only the static binary can be run here.
  await makeParts(["binary"], [targetNamed("linux-arm64")]);
  await ensureProgram(["qemu-aarch64"], "qemu-user");
  await runPackage("vitest/vitest.mjs", ["run", "--config", "e2e/full/distribution/vitest.config.ts"]);
}
