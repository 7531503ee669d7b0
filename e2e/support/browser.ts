import { findChromium } from "../../scripts/paths.js";

const executablePath = findChromium();

/** How every test launches Chromium: the full browser, which can load extensions, kept off the network. */
export const launchOptions = {
  ...(executablePath ? { executablePath } : { channel: "chromium" }),
  args: ["--disable-background-networking", "--disable-component-update", "--disable-sync"],
};
