import { test as base } from "@playwright/test";
import type * as Sdk from "unasked";
import { Site } from "./site.js";

declare global {
  /** In the pages of a `Site`. */
  var sdk: typeof Sdk;
  var client: Sdk.Client;
}

export { expect } from "@playwright/test";

interface Fixtures {
  /** Loads a site's page afresh, and makes the global `client` in it. */
  open(site: Site | string, options?: Partial<Sdk.ClientOptions>): Promise<void>;
  stopsSites: undefined;
}

export const test = base.extend<Fixtures>({
  open: ({ page }, use) =>
    use(async (site, options = {}) => {
      await page.goto(typeof site === "string" ? site : site.url);
      await page.waitForFunction(() => globalThis.sdk);
      await page.evaluate(
        (options) => {
          globalThis.client = sdk.createClient({ url: "/", ...options });
        },
        options as { worker?: boolean },
      );
    }),
  stopsSites: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern.
    ({}, use) => use(undefined).finally(Site.stopAll),
    { auto: true },
  ],
});

/** To run in the page: the result of a check, or the code and message of its error. */
export const check = (password: string) =>
  client.checkPassword(password).catch((error) => ({ code: error.code, message: error.message }));
