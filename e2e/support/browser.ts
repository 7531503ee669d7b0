import { findChromium } from "../../scripts/paths.js";

const executablePath = findChromium();

/** A name that the browsers resolve to loopback. Unlike `localhost`, it is not a secure context. */
export const PLAIN_HOST = "plain.test";

/** How every test launches Chromium: the full browser, which can load extensions, kept off the network. */
export const launchOptions = {
  ...(executablePath ? { executablePath } : { channel: "chromium" }),
  args: [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    `--host-resolver-rules=MAP ${PLAIN_HOST} 127.0.0.1`,
  ],
};
