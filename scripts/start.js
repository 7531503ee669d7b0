// `npm start`: builds everything, then serves the demo. Arguments go to `unasked serve`.
import { join } from "node:path";
import { buildApp } from "./apps.js";
import { binaryPath, root } from "./paths.js";
import { main, run, step } from "./run.js";
import { packageSdk } from "./sdk.js";
import { ensurePackages } from "./setup.js";
import { buildBindgen, buildWasm } from "./wasm.js";

// A release build would spend most of its time on code that the demo barely runs. So this is the development build,
// without S3, in which only the core is compiled as for a release.
const core = ["opt-level=3", "debug-assertions=false", "overflow-checks=false"];
const serverBuild = [
  ...["build", "--locked", "--package", "unasked", "--no-default-features", "--features", "server"],
  ...core.flatMap((setting) => ["--config", `profile.dev.package.unasked-core.${setting}`]),
];

async function buildPage() {
  await buildWasm({ hurried: true });
  await step("Bundling the SDK", packageSdk);
  await buildApp("demo");
}

await main(async () => {
  const binary = binaryPath("debug");
  // First, or it would wait for the lock on Cargo's folder.
  await Promise.all([buildBindgen(), ensurePackages()]);
  const env = { CARGO_INCREMENTAL: "0" };
  await Promise.all([step("Building the server", () => run("cargo", serverBuild, { env })), buildPage()]);
  const { buildDemoDatasets } = await import("../web/demo/datasets/index.mjs");
  const datasets = await step("Building the demo's datasets", () =>
    buildDemoDatasets({ binary, folder: join(root, ".data") }),
  );
  console.error("\n==> Serving the demo. Open the address below; Ctrl-C stops it.");
  await run(binary, ["serve", ...datasets, "--web", join(root, "web/demo/dist"), ...process.argv.slice(2)]);
});
