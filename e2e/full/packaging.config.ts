import { defineConfig } from "@playwright/test";
import chromium from "../playwright.config.js";

export default defineConfig({
  ...chromium,
  testMatch: ["tarball.spec.ts", "git-install.spec.ts"],
  testIgnore: [],
  outputDir: "../../test-results/packaging",
  timeout: 600_000,
});
