// Playwright cannot install an add-on in Firefox, so this one file drives it with Puppeteer.
import { createRequire } from "node:module";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "@playwright/test";
import { findFirefox } from "../../scripts/paths.js";
import { once, passwordList } from "../support/data.js";
import { buildSet, expectQueries, INSTALL_WORKER, startWeb, type Web } from "../support/extension.js";
import { PRESS_MS } from "../support/person.js";
import { root, type Server, startServer } from "../support/server.js";
import { BREACHED, button, FLOWS, type Person, UNLISTED } from "../support/sign-in-flows.js";
import { distinctRequests, FORM, type Site, startSignInSite } from "../support/sign-in-site.js";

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

/** Starts Firefox with a new profile and the built extension, which is set to use a server. */
async function install(extraPrefsFirefox = {}, address = site.url) {
  const browser = await puppeteer.launch({
    browser: "firefox",
    executablePath: findFirefox(),
    // Lets the driver into the extension's pages.
    args: ["--remote-allow-system-access"],
    extraPrefsFirefox,
  });
  browsers.push(browser);
  await browser.installExtension(join(root, "web/extension/dist/firefox"));
  const findOptions = async () => {
    for (const page of await browser.pages()) {
      if ((await page.title().catch(() => "")) === "Unasked settings") return page;
    }
  };
  const status = async () => (await findOptions())?.evaluate("document.querySelector('output')?.value");
  await expect.poll(status).toContain("No server is set");
  const options = await findOptions();
  const save = () =>
    options.evaluate(`document.querySelector("#url").value = "${address}"; document.forms[0].requestSubmit()`);
  await save();
  await expect.poll(status).toContain("Saved. Passwords are checked");

  /** In a new tab, since a warning follows its tab from page to page. */
  async function open(url: string) {
    const page = await browser.newPage();
    await page.goto(url);
    // Taken before any notice has added a frame of its own.
    const frame = page.frames().at(-1);
    const person: Person = {
      click: (selector) => frame.locator(`>>> ${selector}`).click({ delay: PRESS_MS }),
      type: (text) => page.keyboard.type(text, { delay: 10 }),
      press: (key) => page.keyboard.press(key),
      run: (script) => frame.evaluate(script),
    };
    async function enter(password: string, key = "Tab") {
      await person.click("#password");
      await person.press("End");
      await person.type(password);
      await person.press(key);
    }
    const shows = async (colour: number[]) =>
      (await options.evaluate(countPixels, await page.screenshot({ encoding: "base64" }), colour)) > 1000;
    const signedIn = () =>
      person.run("document.body.innerText").then(
        (text) => text === "Signed in",
        () => false,
      );
    return { page, person, enter, shows, signedIn };
  }
  return { options, status, save, open, badge: () => options.evaluate("chrome.action.getBadgeText({})") };
}

const browsers: { close(): Promise<void> }[] = [];
let server: Server;
let site: Site;
let firefox: Awaited<ReturnType<typeof install>>;

test.beforeAll(async () => {
  server = await startServer([await once(passwordList([BREACHED, "purple"]))]);
  site = await startSignInSite(server.url);
  firefox = await install();
});

test.afterAll(async () => {
  for (const browser of browsers.splice(0)) await browser.close();
  site?.stop();
  await server?.stop();
});

test.beforeEach(() => {
  site.queries.length = 0;
  site.broken = false;
});

test("takes back the warning about a half-typed password", async () => {
  const { page, person, enter } = await firefox.open(site.show(FORM + button("show", "password.type = 'text'")));
  await person.click("#password");
  await person.type("purple");
  await person.click("#show");
  await expect.poll(firefox.badge).toBe("!");
  await enter("-ferry-oboe-92");
  await expect.poll(firefox.badge).toBe("");
  await page.close();
});

test("says when a check failed", async () => {
  site.broken = true;
  const { page, enter, shows } = await firefox.open(`${site.url}/form`);
  await enter(UNLISTED);
  await expect.poll(() => shows(FAILURE_AMBER)).toBe(true);
  await page.close();
});

test("warns beside the field, wherever that is", async () => {
  const places = ["/form", "/later", "/iframe", "/shadow", "/dialog", "/strict"];
  for (const path of places) {
    const { page, enter, shows } = await firefox.open(site.url + path);
    await enter(BREACHED);
    await expect.poll(() => shows(WARNING_RED), path).toBe(true);
    await page.close();
  }
  expect(site.queries).toHaveLength(places.length);
  expect(await firefox.badge()).toBe("!");
});

test("its Esc leaves the site's dialog open", async () => {
  const { page, person, enter, shows } = await firefox.open(`${site.url}/dialog`);
  await enter(BREACHED);
  await expect.poll(() => shows(WARNING_RED)).toBe(true);
  await person.press("Escape");
  await expect.poll(() => shows(WARNING_RED)).toBe(false);
  expect(await page.evaluate("document.querySelector('dialog').open")).toBe(true);
  await page.close();
});

for (const [name, { html, act }] of Object.entries(FLOWS)) {
  test(`warns after signing in by ${name}`, async () => {
    const { page, person, shows, signedIn } = await firefox.open(site.show(html));
    await act(person, BREACHED);
    await expect.poll(signedIn).toBe(true);
    await expect.poll(() => shows(WARNING_RED)).toBe(true);
    await page.close();
  });
}

test("two installs send the same headers, and none sends any without access to the server", async () => {
  const sent = [];
  const settings = [
    { "intl.accept_languages": "en-GB" },
    {
      "intl.accept_languages": "de",
      "privacy.globalprivacycontrol.enabled": true,
      "general.useragent.override": "Rare",
    },
  ];
  for (const preferences of settings) {
    site.requests.length = 0;
    const { open, options, save, status } = await install(preferences);
    const { enter, shows } = await open(`${site.url}/form`);
    await enter(BREACHED);
    await expect.poll(() => shows(WARNING_RED)).toBe(true);
    sent.push(distinctRequests(site));

    await options.evaluate("chrome.permissions.remove({ origins: chrome.runtime.getManifest().host_permissions })");
    await save();
    await expect.poll(status).toContain("does not give the extension access");
    expect(site.requests).toEqual([]);
    await browsers.pop()?.close();
  }
  expect(sent[0]).toEqual(sent[1]);
  expect(sent[0]?.join()).toContain("/passwords/query");
  expect(sent[0]?.join()).not.toMatch(/extension|origin"\s*:|language|cookie/);
});

test.describe("warnings about pages", () => {
  /** Firefox stops an idle background script after this long. Its default is 30 seconds. */
  const IDLE_MS = 8000;
  let lists: Server;
  let web: Web;
  let guarded: typeof firefox;

  test.beforeAll(async () => {
    const harmful = await buildSet("harmful", ["localhost/bad/"], "--keys", "url");
    lists = await startServer([await once(passwordList([BREACHED, "purple"])), harmful]);
    web = await startWeb(lists.url);
    guarded = await install({ "extensions.background.idle.timeout": IDLE_MS }, web.url);
    const { options } = guarded;
    await options.evaluate("document.querySelector('#page-list').value = 'harmful'");
    await options.bringToFront();
    await options.click("#pages button");
    const status = () => options.evaluate("document.querySelector('#pages output').value");
    await expect.poll(status).toContain("Saved. Pages are checked");
  });

  test.afterAll(async () => {
    web?.stop();
    await lists?.stop();
  });

  /** Opens a page that links to `target`, and counts from there. */
  async function startAt(target: string) {
    web.reset();
    const { page } = await guarded.open(`${web.url}/start?link=${encodeURIComponent(target)}`);
    await expectQueries(web, 1);
    web.reset();
    const heading = () => page.evaluate("document.querySelector('h1').innerText").catch(() => "");
    const warned = () =>
      expect.poll(() => page.evaluate("document.body.innerText").catch(() => "")).toContain("harmful”");
    // The driver's own click waits for a reply from a page that may have gone by then.
    const press = (selector: string) =>
      page.evaluate(`setTimeout(() => document.querySelector("${selector}").click())`);
    return { page, heading, warned, press };
  }

  test("holds a listed page, and neither way out of the warning sends a query", async () => {
    const { page, heading, warned, press } = await startAt(`${web.otherUrl}/bad/page`);
    const release = web.holdAnswers();
    await press("a");
    await expectQueries(web, 1);
    release();
    await warned();
    expect(web.ran).toEqual([]);
    await press("#back");
    await expect.poll(heading).toBe("/start");
    await expectQueries(web, 1);

    await press("a");
    await warned();
    await press("#proceed");
    await expect.poll(heading).toBe("/bad/page");
    await expectQueries(web, 2);
    await page.evaluate("setTimeout(() => location.reload())");
    await warned();
    await expectQueries(web, 3);
    await page.close();
  });

  test("a listed redirect sends the queries that an unlisted one does", async () => {
    for (const folder of ["good", "bad"]) {
      const { page, heading, warned, press } = await startAt(`${web.otherUrl}/${folder}/?to=${web.url}/end`);
      await press("a");
      await (folder === "bad" ? warned() : expect.poll(heading).toBe("/end"));
      await expectQueries(web, 2);
      expect(web.ran).toEqual(folder === "bad" ? [] : ["/end"]);
      await page.close();
    }
  });

  test("a form is not sent to a listed address", async () => {
    const { page, warned, press } = await startAt(`${web.otherUrl}/bad/collect`);
    await press("button");
    await warned();
    expect(web.served).toEqual([]);
    await page.close();
  });

  test("shows a page whose answer is late, and then replaces it", async () => {
    const { page, heading, warned, press } = await startAt(`${web.otherUrl}/bad/page`);
    const release = web.holdAnswers();
    await press("a");
    await expect.poll(heading).toBe("/bad/page");
    release();
    await warned();
    expect(await page.evaluate("document.body.innerText")).toContain("The answer came too late");
    await press("#back");
    await expect.poll(heading).toBe("/start");
    await expectQueries(web, 1);
    await page.close();
  });

  test("holds a page that its site's service worker supplies", async () => {
    const { page: first } = await guarded.open(`${web.otherUrl}/good`);
    await first.evaluate(INSTALL_WORKER);
    await first.close();
    const { page, warned, press } = await startAt(`${web.otherUrl}/bad/offline/`);
    const release = web.holdAnswers();
    await press("a");
    await expectQueries(web, 1);
    release();
    await warned();
    expect(web.served).toEqual([]);
    expect(web.ran).toEqual([]);
    await page.close();
  });

  test("opens a page whose check failed, and marks the toolbar", async () => {
    const { page, heading, press } = await startAt(`${web.url}/next`);
    web.broken = true;
    await press("a");
    await expect.poll(heading).toBe("/next");
    await expect.poll(guarded.badge).toBe("?");
    await page.close();
  });

  // Last, because reloading the extension closes its settings page.
  test("holds a page after an idle time, both in the run that got the permissions and in a later one", async () => {
    for (const isLater of [false, true]) {
      if (isLater) {
        // Firefox would quit with its last tab.
        await guarded.open(`${web.url}/spare`);
        await guarded.options.evaluate("setTimeout(() => chrome.runtime.reload())");
        await sleep(IDLE_MS / 2);
      }
      const { page, warned, press } = await startAt(`${web.otherUrl}/bad/page`);
      await sleep(IDLE_MS * 1.5);
      await press("a");
      await warned();
      await expectQueries(web, 1);
      expect(web.ran).toEqual([]);
      const wasStopped = web.asked.some((line) => line.startsWith("GET /v1/datasets/harmful "));
      expect(wasStopped).toBe(isLater);
      await page.close();
    }
  });
});
