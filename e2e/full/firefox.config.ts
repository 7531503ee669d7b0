import { defineConfig } from "@playwright/test";
import { findFirefox } from "../../scripts/paths.js";
import chromium from "../playwright.config.js";
import { PLAIN_HOST } from "../support/browser.js";

// This channel drives an ordinary Firefox, by WebDriver BiDi. From 1.65 on, Playwright sends a command that
// Firefox ESR 153 lacks, which is why package.json holds it back.
export default defineConfig({
  ...chromium,
  testDir: "..",
  testMatch: ["sdk/*.spec.ts", "full/firefox*.spec.ts"],
  testIgnore: [],
  outputDir: "../../test-results/firefox",
  use: {
    browserName: "firefox",
    channel: "moz-firefox",
    launchOptions: { executablePath: findFirefox(), firefoxUserPrefs: { "network.dns.localDomains": PLAIN_HOST } },
  },
});
