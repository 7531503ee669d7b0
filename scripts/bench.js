// `npm run bench:browser`. A word after `--` picks benchmarks: `npm run bench:browser -- cold`.
import { binaryPath } from "./paths.js";
import { main, run, runPackage, step } from "./run.js";
import { buildSdk } from "./sdk.js";
import { ensureChromium } from "./setup.js";

await main(async () => {
  await buildSdk();
  await ensureChromium();
  if (!process.env.UNASKED_BIN) {
    await step("Building the server", () => run("cargo", ["build", "--release", "--locked"]));
    process.env.UNASKED_BIN = binaryPath("release");
  }
  await runPackage("@playwright/test/cli.js", ["test", "--config", "e2e/bench", ...process.argv.slice(2)]);
});
