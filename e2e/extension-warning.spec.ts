// The warning before a listed page, and what the server sees of it.
import { expect, type Page, test } from "@playwright/test";
import { expectAccessible } from "./support/accessibility.js";
import { once, passwordList } from "./support/data.js";
import { buildSet, expectQueries, INSTALL_WORKER, Install, startWeb, type Web } from "./support/extension.js";
import { click } from "./support/person.js";
import { type Server, startServer } from "./support/server.js";

let server: Server;
let web: Web;
let install: Install;
let page: Page;
let bad: string;

test.beforeAll(async () => {
  server = await startServer([
    await once(passwordList()),
    await buildSet("harmful", ["localhost/bad/", "http://127.0.0.1/one-page"], "--keys", "url"),
    await buildSet("hosts", ["plain.test"], "--keys", "host", "--engine", "download"),
    await buildSet("addresses", ["someone@example.org"], "--keys", "email"),
  ]);
  web = await startWeb(server.url);
  bad = `${web.otherUrl}/bad/page`;
  install = await Install.launchWithConsent();
  await install.useServer(web.url);
});

test.afterAll(async () => {
  await install?.context.close();
  web?.stop();
  await server?.stop();
});

test.beforeEach(async () => {
  page = await install.context.newPage();
  web.reset();
});

test.afterEach(() => page.close());

async function pick(list: string) {
  await expect(await install.pickPageList(list)).toContainText("Saved.");
  await page.bringToFront();
  web.reset();
}

/** The warning may cut the navigation short. */
const open = (url: string) => page.goto(url, { waitUntil: "commit" }).catch(() => {});
const button = (name: string) => page.getByRole("button", { name });
const expectPage = (path: string) => expect(page.locator("h1")).toHaveText(path);
const expectWarning = () => expect(button("Open the page anyway")).toBeVisible();
const permissions = () => install.options.evaluate(async () => (await chrome.permissions.getAll()).permissions);

/** Follows a link, and lets the answer come only after the page has loaded. */
async function followSlowly(target: string, path: string, meanwhile = async () => {}) {
  await open(`${web.url}/start?link=${encodeURIComponent(target)}`);
  await expectQueries(web, 1);
  web.reset();
  const release = web.holdAnswers();
  await click(page.getByRole("link"));
  await expect.poll(() => web.ran).toContain(path);
  await meanwhile();
  release();
  await expectWarning();
}

async function readFailure() {
  await expect.poll(() => install.badge()).toBe("?");
  expect(JSON.stringify(await install.options.evaluate(() => chrome.storage.local.get()))).not.toContain("localhost");
  await install.openPopup(page);
  await expect(page.locator("#warning p")).toHaveText([/^Some pages could not be checked/]);
  await expect.poll(() => install.badge()).toBe("");
}

test("is off until a list is picked, and off again without its permissions", async () => {
  const { options } = install;
  await expect(options.locator("#page-list option")).toHaveText([
    "Off",
    "harmful (2 entries)",
    "hosts (1 entry, downloaded whole)",
  ]);
  await expect(options.getByText("This browser cannot hold a page")).toBeVisible();
  for (let round = 0; round < 2; round++) {
    expect(await permissions()).not.toContain("webRequest");
    await open(bad);
    await expectQueries(web, 0);
    await expectPage("/bad/page");
    expect(web.asked).toEqual([]);

    await pick("harmful");
    await expectAccessible(options);
    await open(bad);
    await expectWarning();
    await expectQueries(web, 1);
    await pick("");
    await expect.poll(() => options.evaluate(() => chrome.storage.session.get())).toEqual({});
  }
  expect(await install.badge()).toBe("");
});

test("downloads a small list once, and then asks nothing", async () => {
  await pick("hosts");
  await open(`${web.url}/good`);
  await expectPage("/good");
  await open(web.url.replace("127.0.0.1", "plain.test"));
  await expectWarning();
  expect(web.asked.filter((line) => !line.startsWith("GET"))).toEqual([]);
});

test("another server starts with no list", async () => {
  await pick("harmful");
  await install.useServer(web.otherUrl);
  await expect(install.options.getByLabel("List of harmful pages")).toHaveValue("");
  await open(bad);
  await expectQueries(web, 0);
  await install.useServer(web.url);
});

test.describe("with a list", () => {
  test.beforeEach(() => pick("harmful"));

  test("a hit, a miss, a repeat, a reload and a long address each send one query of one size", async () => {
    await open(`${web.url}/warm-up`);
    await expectQueries(web, 1);
    const steps = [
      () => open(`${web.url}/good`),
      () => page.reload(),
      () => open(bad).then(expectWarning),
      () => open(`${web.otherUrl}/a/b/c/d/e/f?${"x".repeat(12_000)}`),
      () => open(`${web.url}/one-page#part`).then(expectWarning),
      () => open(bad),
    ];
    const sent = [];
    for (const step of steps) {
      web.reset();
      await step();
      await expectQueries(web, 1);
      sent.push(web.asked);
    }
    expect(sent).toEqual(steps.map(() => [expect.stringMatching(/^POST \/v1\/datasets\/harmful\/query \d+$/)]));
    expect(new Set(sent.flat()).size).toBe(1);
    expect(await install.badge()).toBe("");
  });

  test("frames and moves within a page send nothing", async () => {
    await open(`${web.url}/good`);
    await expectPage("/good");
    await page.evaluate((src) => {
      location.hash = "part";
      history.pushState(null, "", "/elsewhere");
      document.body.append(Object.assign(document.createElement("iframe"), { src }));
    }, `${web.url}/framed?to=/end`);
    await expect.poll(() => web.ran).toContain("/end");
    await expectQueries(web, 1);
  });

  test("shows the address as text, and goes back by keyboard with no query", async () => {
    await followSlowly(`${bad.replace("//", "//bank.example@")}?q=%3Cb%3E`, "/bad/page");
    await expect(page.locator("#host")).toHaveText("localhost");
    await expect(page.locator("#url")).toHaveText(`${bad}?q=%3Cb%3E`);
    await expect(page.getByRole("link")).toHaveCount(0);
    await expect(page.getByText("may have run for a moment")).toBeVisible();
    await expect(page.getByRole("heading")).toBeFocused();
    await page.keyboard.press("Tab");
    await expect(button("Go back")).toBeFocused();
    await page.keyboard.press("Enter");
    await expectPage("/start");
    await expectQueries(web, 1);
    await page.reload();
    await expectQueries(web, 2);
  });

  test("Back leads past a listed page that the person had begun to use", async () => {
    await followSlowly(bad, "/bad/page", () => click(page.locator("h1")));
    await expectAccessible(page);
    await page.evaluate(() => history.back());
    await expectPage("/start");
    await expectQueries(web, 1);
  });

  test("goes back to an empty page in a tab that a link opened", async () => {
    await open(`${web.url}/good`);
    await expectPage("/good");
    const opened = install.context.waitForEvent("page");
    await page.evaluate((url) => void window.open(url), bad);
    const first = page;
    page = await opened;
    await expectWarning();
    await click(button("Go back"));
    await expect(page).toHaveURL("about:blank");
    await expectQueries(web, 2);
    await first.close();
  });

  test("proceeds with no query, even after the background script stopped, and only once", async () => {
    await followSlowly(bad, "/bad/page");
    await install.stopBackground();
    await page.bringToFront();
    web.reset();
    await click(button("Open the page anyway"));
    await expectPage("/bad/page");
    await expectQueries(web, 0);
    expect(web.asked).toEqual([]);
    await install.stopBackground();
    await open(bad);
    await expectWarning();
    await expectQueries(web, 1);
  });

  test("checks each address of a redirect, and none after proceeding", async () => {
    await followSlowly(`${web.url}/short?to=${web.otherUrl}/bad/hop?to=${web.url}/end`, "/end");
    await expect(page.locator("#url")).toContainText(`${web.otherUrl}/bad/hop`);
    await expectQueries(web, 3);
    await click(button("Open the page anyway"));
    await expectPage("/end");
    await expectQueries(web, 3);
  });

  test("warns of a listed page that has already sent the tab on", async () => {
    await followSlowly(`${bad}?leave=${web.url}/end`, "/end");
    await expectQueries(web, 2);
  });

  test("warns of a page that its site's service worker supplies", async () => {
    await open(`${web.otherUrl}/good`);
    await expectPage("/good");
    await page.evaluate(INSTALL_WORKER);
    await open(`${web.otherUrl}/bad/offline/`);
    await expectWarning();
    await expectQueries(web, 2);
    expect(web.served).toEqual(["GET /good"]);
  });

  test("a site can neither open the warning nor use a ticket", async () => {
    await open(bad);
    await expectWarning();
    const warning = page.url();
    expect(warning).not.toContain("localhost");
    const other = await install.context.newPage();
    await other.goto(`${web.url}/good`);
    await other.evaluate((url) => location.assign(url), warning);
    await expect(other).not.toHaveURL(/\/good$/);
    await expect(other.locator("#back")).toHaveCount(0);
    for (const address of [warning, warning.replace(/\?.*/, `?${bad}`)]) {
      await other.goto(address);
      await expect(other.getByText("Its address is no longer kept")).toBeVisible();
      await expect(other.getByRole("button")).toHaveText(["Go back"]);
    }
    await other.close();
  });

  test("says when a check failed, and does not name the site", async () => {
    web.broken = true;
    await open(bad);
    await expectPage("/bad/page");
    await readFailure();
  });

  test("says when the browser cut a check short", async () => {
    const release = web.holdAnswers();
    await open(bad);
    await expectQueries(web, 1);
    await install.stopBackground();
    release();
    await open(`${web.url}/good`);
    await readFailure();
  });
});
