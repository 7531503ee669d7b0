import { defineConfig } from "@playwright/test";
import tests from "../playwright.config.js";

export default defineConfig({
  ...tests,
  testMatch: "*.bench.ts",
  outputDir: "../../test-results/bench",
  timeout: 1_800_000,
});
