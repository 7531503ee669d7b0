// `npm start`: builds everything, then serves the demo. Arguments go to `unasked serve`.
import { join } from "node:path";
import { buildApp } from "./apps.js";
import { binaryPath, root } from "./paths.js";
import { main, run, step } from "./run.js";
import { buildSdk } from "./sdk.js";
import { ensureRust } from "./setup.js";

await main(async () => {
  ensureRust();
  const binary = binaryPath("release");
  await Promise.all([
    step("Building the server", () => run("cargo", ["build", "--release", "--locked"])),
    buildSdk().then(() => buildApp("demo")),
  ]);
  const { buildDemoDatasets } = await import("../web/demo/datasets/index.mjs");
  const datasets = await step("Building the demo's datasets", () =>
    buildDemoDatasets({ binary, folder: join(root, ".data") }),
  );
  console.error("\n==> Serving the demo. Open the address below; Ctrl-C stops it.");
  await run(binary, ["serve", ...datasets, "--web", join(root, "web/demo/dist"), ...process.argv.slice(2)]);
});
