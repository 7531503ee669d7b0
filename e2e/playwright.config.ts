import { defineConfig } from "@playwright/test";
import { launchOptions } from "./support/browser.js";

export default defineConfig({
  testMatch: "*.spec.ts",
  testIgnore: "full/**",
  outputDir: "../test-results/chromium",
  // One worker: the browser and the server each need a core.
  workers: 1,
  timeout: 120_000,
  expect: { timeout: 30_000 },
  forbidOnly: Boolean(process.env.CI),
  reporter: "list",
  use: { launchOptions },
});
