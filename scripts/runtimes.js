// Tests the built SDK in Cloudflare's workerd, Deno, Bun and WebKit, and with node-fetch.
import { join } from "node:path";
import { root } from "./paths.js";
import { runPackage } from "./run.js";
import { ensureFromConda, ensurePackages, ensureProgram } from "./setup.js";

export async function testRuntimes() {
  await ensurePackages(join(root, "e2e/full"));
  await ensureFromConda({ deno: "deno", bun: "bun" });
  const args = ["run", "--config", "e2e/full/runtimes/vitest.config.ts"];
  if (process.platform === "linux") {
    await ensureProgram(["WebKitWebDriver"], "webkit2gtk-driver");
    await ensureProgram(["xvfb-run"], "xvfb xauth");
  } else {
    console.error("Skipping WebKit: WebKitGTK needs Linux.");
    args.push("--exclude", "**/webkit.test.ts");
  }
  await runPackage("vitest/vitest.mjs", args);
}
