// Playwright cannot install an add-on in Firefox, so this one file drives it with Puppeteer.
import { createRequire } from "node:module";
import { join } from "node:path";
import { expect, test } from "@playwright/test";
import { findFirefox } from "../../scripts/paths.js";
import { buildDataset, root, startServer } from "../support/server.js";
import { startSignInSite } from "../support/sign-in-site.js";

const puppeteer = createRequire(import.meta.url)("puppeteer-core");
const WARNING_RED = [0xa8, 0x23, 0x1b];
const FAILURE_AMBER = [0x7d, 0x4e, 0x00];

/** Runs in the browser. No script can see into the notice, so the test looks at the screen as a user does. */
async function countPixels(png: string, colour: number[]) {
  const bitmap = await createImageBitmap(new Blob([Uint8Array.from(atob(png), (byte) => byte.charCodeAt(0))]));
  const canvas = new OffscreenCanvas(bitmap.width, bitmap.height).getContext("2d");
  canvas?.drawImage(bitmap, 0, 0);
  const pixels = canvas?.getImageData(0, 0, bitmap.width, bitmap.height).data ?? [];
  let count = 0;
  for (let at = 0; at < pixels.length; at += 4) {
    if (colour.every((channel, offset) => pixels[at + offset] === channel)) count += 1;
  }
  return count;
}

test("the extension warns in Firefox", async () => {
  const input = { file: "list.txt", contents: "123456\n" };
  const server = await startServer([await buildDataset({ kind: "passwords", name: "list", input })]);
  const site = await startSignInSite(server.url);
  const browser = await puppeteer.launch({
    browser: "firefox",
    executablePath: findFirefox(),
    // Lets the driver into the extension's pages.
    args: ["--remote-allow-system-access"],
  });
  try {
    await browser.installExtension(join(root, "web/extension/dist/firefox"));
    const findOptions = async () => {
      for (const page of await browser.pages()) {
        if ((await page.title().catch(() => "")) === "Unasked settings") return page;
      }
    };
    const optionsStatus = async () => (await findOptions())?.evaluate("document.querySelector('output')?.value");
    await expect.poll(optionsStatus).toContain("No server is set");
    const options = await findOptions();
    await options.evaluate(`document.querySelector("#url").value = "${site.url}"; document.forms[0].requestSubmit()`);
    await expect.poll(optionsStatus).toContain("Saved. Passwords are checked");

    const page = await browser.newPage();
    const enter = async (path: string, password: string) => {
      await page.goto(site.url + path);
      const frame = page.frames().at(-1);
      await frame.locator(path === "/shadow" ? ">>> [type=password]" : "[type=password]").click();
      await page.keyboard.type(password);
      await page.keyboard.press("Tab");
    };
    const shows = async (colour: number[]) =>
      (await options.evaluate(countPixels, await page.screenshot({ encoding: "base64" }), colour)) > 1000;

    site.broken = true;
    await enter("/form", "123456");
    await expect.poll(() => shows(FAILURE_AMBER)).toBe(true);
    site.broken = false;

    const places = ["/form", "/later", "/iframe", "/shadow", "/dialog", "/strict"];
    for (const path of places) {
      await enter(path, "123456");
      await expect.poll(() => shows(WARNING_RED), path).toBe(true);
    }
    expect(site.queries).toHaveLength(1 + places.length);
    expect(await options.evaluate("chrome.action.getBadgeText({})")).toBe("!");
  } finally {
    await browser.close();
    site.stop();
    await server.stop();
  }
});
