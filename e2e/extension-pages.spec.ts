// What an install of the extension sends and keeps, and what its own pages say.
import { cpSync } from "node:fs";
import { expect, test } from "@playwright/test";
import { expectAccessible } from "./support/accessibility.js";
import { once, passwordList, table } from "./support/data.js";
import { BUILT_EXTENSION, Install, noticeText, personAt } from "./support/extension.js";
import { click, type } from "./support/person.js";
import { scratchFolder, startServer } from "./support/server.js";
import { BREACHED, UNLISTED } from "./support/sign-in-flows.js";
import { distinctRequests, startSignInSite } from "./support/sign-in-site.js";

const LIST = passwordList([BREACHED], [], "list");
const REFUSED_LIST = passwordList([BREACHED, "123456"], ["--engine", "sealpir"], "refused");
const TERMS = table("terms", [["ring", "a set"]]);
const REFUSED_TABLE = table("refused-terms", [["ring", "a set"]], ["--engine", "sealpir"]);

const cleanUps: (() => unknown)[] = [];
test.afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});

async function serve(...specs: (typeof LIST)[]) {
  const server = await startServer(await Promise.all(specs.map(once)));
  cleanUps.push(server.stop);
  return server.url;
}

async function siteFor(...specs: (typeof LIST)[]) {
  const site = await startSignInSite(await serve(...specs));
  cleanUps.push(site.stop);
  return site;
}

async function launch(...args: Parameters<typeof Install.launch>) {
  const install = await Install.launch(...args);
  cleanUps.push(() => install.context.close());
  return install;
}

async function enter({ page }: Install, origin: string, password: string) {
  await page.goto(`${origin}/form`);
  const person = personAt(page);
  await person.click("#password");
  await person.type(`${password}\t`);
  await expect.poll(() => noticeText(page)).toBeDefined();
  await person.press("Escape");
}

async function checkInPopup(install: Install) {
  await install.openPopup();
  await type(install.page.getByLabel("Check a password"), BREACHED);
  await click(install.page.getByRole("button", { name: "Check" }));
  return install.page.locator("#check output");
}

test("two installs send the same headers, from the background script and from both pages", async () => {
  const site = await siteFor(LIST);
  const sent = [];
  for (const language of ["en-GB", "de"]) {
    // Chromium derives the id of an unpacked extension from its folder.
    const folder = scratchFolder();
    cpSync(BUILT_EXTENSION, folder, { recursive: true });
    const install = await launch({ folder, args: [`--accept-lang=${language}`, `--user-agent=Browser/${language}`] });
    await install.useServer(site.url);
    await enter(install, site.url, BREACHED);
    await expect(await checkInPopup(install)).toContainText("Breached");
    sent.push(distinctRequests(site));

    await install.page.goto(`${site.url}/form`);
    await install.page.evaluate(() => fetch("/v1/datasets", { method: "POST" }));
    const untouched = { origin: site.url, "user-agent": `Browser/${language}` };
    expect(site.requests.splice(0).at(-1)?.headers, "a page's own request").toMatchObject(untouched);
    await install.context.close();
  }
  expect(sent[0]).toEqual(sent[1]);
  expect(sent[0]?.join()).toContain("/list/query");
  expect(sent[0]?.join()).not.toMatch(/extension|origin|language|sec-ch|cookie/);
});

test("keeps every site's unread warning through a restart", async () => {
  const site = await siteFor(LIST);
  const profile = scratchFolder();
  const first = await launch({ profile });
  await first.useServer(site.url);
  await enter(first, site.url, BREACHED);
  await enter(first, site.url, BREACHED);
  await enter(first, site.url.replace("127.0.0.1", "localhost"), BREACHED);
  site.broken = true;
  await enter(first, site.url.replace("127.0.0.1", "plain.test"), UNLISTED);
  await expect.poll(() => first.options.evaluate(() => chrome.action.getTitle({}))).toContain("plain.test");
  await first.context.close();

  const second = await launch({ profile });
  await expect.poll(() => second.badge()).toBe("!");
  await second.openPopup();
  await expect(second.page.locator("#warning p")).toHaveText([
    /on 127\.0\.0\.1 has been breached/,
    /on localhost has been breached/,
    /on plain\.test could not be checked/,
  ]);
  await expectAccessible(second.page);
  await expect.poll(() => second.badge()).toBe("");
});

test("offers only what it can use, and says when its list has gone", async () => {
  const site = await siteFor(REFUSED_LIST);
  const install = await launch();
  const { options, page } = install;
  await expect(await install.saveAddress(site.url)).toHaveText(
    /^Not saved\. The list “refused” uses the sealpir engine/,
  );

  site.upstream = await serve(REFUSED_LIST, TERMS);
  await expect(await install.saveAddress(site.url)).toHaveText(/^Only keyword lookups will work/);

  site.upstream = await serve(LIST, REFUSED_LIST, TERMS, REFUSED_TABLE);
  await expect(await install.saveAddress(site.url)).toHaveText("Saved. Passwords are checked against “list”.");
  await expect(options.locator("option:disabled")).toHaveText(["refused (the sealpir engine is not accepted)"]);
  await install.openPopup();
  await expect(page.locator("option")).toHaveText(["terms"]);

  site.upstream = await serve(passwordList([BREACHED], [], "newer"));
  await expect(await checkInPopup(install)).toHaveText(/^Could not check\. The server no longer has this list/);
  await options.bringToFront();
  await options.reload();
  await expect(options.getByRole("status")).toHaveText(
    /^Passwords are not being checked.*no longer has the list “list”/,
  );
  await expect(options.locator("#dataset option:checked")).toHaveText("list (no longer on the server)");
  await expectAccessible(options);
  await options.getByLabel("Password list").selectOption("newer");
  await expect(options.getByRole("status")).toHaveText("Saved. Passwords are checked against “newer”.");
});

test("explains a failure in its own words", async () => {
  const site = await siteFor(LIST);
  const install = await launch();
  await expect(await install.saveAddress(`${site.url}/elsewhere`)).toHaveText(
    "Not saved. What answered at this address is not a working Unasked server.",
  );
  await install.useServer(site.url);
  site.broken = 403;
  await expect(await checkInPopup(install)).toHaveText("Could not check. The server does not let this extension in.");
  site.stop();
  await expect(await checkInPopup(install)).toHaveText(/^Could not check\. The server could not be reached\. [^/]*$/);
});
