// The demo's questions that are not one exact key: a search, a URL and an IP address.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { BLOCKLIST, MEANINGS, NETWORK_COUNT, NETWORKS, PASSWORDS } from "../web/demo/datasets/catalog.mjs";
import { formatBytes, formatNumber } from "../web/demo/src/format.js";
import { expectAccessible } from "./support/accessibility.js";
import { COMMON, once, passwordList } from "./support/data.js";
import { demoDatasets, serveDemoFrom } from "./support/demo.js";
import { expect, test } from "./support/page.js";
import { click, type } from "./support/person.js";
import { scratchFolder, unasked } from "./support/server.js";
import { holdQueries } from "./support/sign-up-page.js";
import { type Exchange, outline, Site } from "./support/site.js";

const SEARCH = { id: "dictionary", label: "Or search words and meanings", dataset: MEANINGS, hit: "frozen dessert" };
const LINK = { id: "url", label: "URL", dataset: BLOCKLIST, hit: "fake-bank.example" };
const ADDRESS = { id: "address", label: "IP address", dataset: NETWORKS, hit: "1.1.1.1" };

const queries = (exchanges: Exchange[]) => exchanges.filter(({ route }) => route === "query");

async function open(page: Page, { id, label, dataset }: typeof SEARCH, datasets?: (string | Promise<string>)[]) {
  const site = await Site.serve(datasets ?? (await demoDatasets([dataset])));
  serveDemoFrom(site);
  await page.goto(`${site.url}/#${id}`);
  const panel = page.locator(`#${id}`);
  const field = panel.getByLabel(label, { exact: true });
  const verdict = panel.getByRole("status");
  /** Submits a question, waits for its verdict, and gives the requests that it caused. */
  const ask = (question: string) =>
    site.capture(async () => {
      await field.fill(question);
      await field.press("Enter");
      await expect(panel.locator(".verdict:not(.tone-busy)")).toBeVisible();
    });
  return { site, panel, field, verdict, ask };
}

test("searches on submit, and shows both requests and the directory", async ({ page }) => {
  const { site, panel, field, verdict } = await open(page, SEARCH);
  await type(field, "frozen dess");
  expect(queries(site.exchanges), "queries while typing").toEqual([]);
  await page.keyboard.press("Enter");
  await expect(panel.getByRole("listitem")).toContainText([/^ice cream.* frozen dessert containing cream/]);
  await expect(verdict).not.toContainText("missing");

  const sent = queries(site.exchanges);
  expect(sent).toHaveLength(2);
  const sum = (of: (exchange: Exchange) => number) => formatBytes(sent.reduce((bytes, it) => bytes + of(it), 0));
  await expect(panel.locator(".query b")).toHaveText(sum(({ body }) => body.length));
  await expect(panel.locator(".answer b")).toHaveText(sum(({ replyBytes = 0 }) => replyBytes));
  const directory = formatBytes(site.exchanges.find(({ route }) => route === "hint")?.replyBytes ?? 0);
  await expect(panel.locator(".trace-extras")).toContainText(`Summed over 2 requests. Once, ${directory} of`);
  await expectAccessible(page, "#dictionary");
});

test("a search costs the same whatever it finds, and says when it may have missed something", async ({ page }) => {
  const { panel, verdict, ask } = await open(page, SEARCH);
  await ask("lattice");
  const hit = await ask("CAFÉ coffeehouse");
  await expect(panel.getByRole("listitem")).toContainText(["a small restaurant"]);
  const miss = await ask("zzyzx");
  await expect(verdict).toHaveText("No matchFor “zzyzx”, among the common meanings.");
  await expect(panel.getByRole("listitem")).toHaveCount(0);
  const cut = await ask("of the a");
  await expect(verdict).toContainText("Some matches may be missing");
  expect(queries(hit)).toHaveLength(2);
  expect([outline(miss), outline(cut)]).toEqual([outline(hit), outline(hit)]);
});

test("shows a search and its results as text", async ({ page }) => {
  const record = { word: "<i>tag</i>", definition: "<img src=x onerror=alert(1)> &amp;" };
  const [input, dataset] = [join(scratchFolder(), "meanings.jsonl"), join(scratchFolder(), MEANINGS)];
  writeFileSync(input, `${JSON.stringify(record)}\n`);
  await unasked("build", "search", input, "--out", dataset);
  const { panel, verdict, ask } = await open(page, SEARCH, [dataset]);
  await ask(record.word);
  await expect(verdict).toHaveText(`1 resultFor “${record.word}”.`);
  await expect(panel.getByRole("listitem")).toHaveText([`${record.word} ${record.definition}`]);
});

test("Cancel gives the focus back to the search's own field", async ({ page }) => {
  const { site, panel, field, verdict } = await open(page, SEARCH);
  const release = holdQueries(site);
  await click(panel.getByRole("button", { name: SEARCH.hit }));
  await click(panel.getByRole("button", { name: "Cancel" }));
  release();
  await expect(verdict).toContainText("Cancelled");
  await expect(field).toBeFocused();
});

test("checks URLs against the list that is labelled as made up", async ({ page }) => {
  const { panel, verdict, ask } = await open(page, LINK);
  await expect(panel).toContainText("This list is made up");
  await click(panel.getByRole("button", { name: "login.fake-bank.example" }));
  await expect(verdict).toContainText(/^Listed/);
  await expectAccessible(page, "#url");

  const first = await ask("example.com/news");
  expect(queries(first)).toHaveLength(1);
  for (const [url, result] of [
    ["HTTPS://www.Example.com:8443/news/../prizes/a/b?c#d", /^Listed/],
    ["http://example.org/files/invoice.exe", /^Listed/],
    ["http://example.org/files/invoice.pdf", /^Not in this list/],
    ["https://fake-bank.example.com/", /^Not in this list/],
  ] as const) {
    expect(outline(await ask(url)), url).toEqual(outline(first));
    await expect(verdict).toContainText(result);
  }
});

test("names an address's network, and does not take a miss for an unused address", async ({ page }) => {
  const { panel, verdict, ask } = await open(page, ADDRESS);
  await expect(panel.locator(".lede")).toContainText(`${formatNumber(NETWORK_COUNT)} networks`);
  await expect(panel.getByRole("link", { name: "CC BY 4.0" })).toBeVisible();
  await click(panel.getByRole("button", { name: "1.1.1.1" }));
  await expect(verdict).toContainText(/^Cloudflare, Inc\..* 13335\.$/);
  await expectAccessible(page, "#address");

  const hit = await ask(" 2001:4860:4860::8888 ");
  await expect(verdict).toContainText(/^Google LLC.* 15169\.$/);
  // The source has this address, in a network that is too small for the demo.
  const miss = await ask("1.0.4.1");
  await expect(verdict).toContainText(/^Not in the 2,000 largest networks.*may belong to a smaller one/);
  expect(queries(hit)).toHaveLength(1);
  expect(outline(miss)).toEqual(outline(hit));
});

// The SDK refuses a search at once. It still asks for a key that it cannot read, so that the server cannot tell.
for (const [question, refused, explanation, sent] of [
  [SEARCH, ["?!", "one two three four five six seven eight nine"], "one to eight words", 0],
  [LINK, [" ", "not a link"], "not a URL", 1],
  [ADDRESS, ["1.1.1.256", "example.com"], "not an IP address", 1],
] as const) {
  test(`the ${question.id} panel shows bad input and a damaged answer as errors`, async ({ page }) => {
    const { site, panel, verdict, ask } = await open(page, question);
    for (const text of refused) {
      expect(queries(await ask(text)), text).toHaveLength(sent);
      await expect(panel.locator(".query b")).toHaveText(sent ? /KiB/ : "");
      await expect(verdict).toContainText(new RegExp(`^Could not check.*${explanation}`));
    }
    site.spoil("query", (body) => ({ body: body.reverse() }));
    await ask(question.hit);
    await expect(verdict).toContainText(/^Could not check.*arrived damaged/);
  });
}

test("a password check loads no WebAssembly but the default file", async ({ page }) => {
  const password = { id: "password", label: "Password", dataset: PASSWORDS, hit: "hunter2" };
  const { site, verdict, ask } = await open(page, password, [once(passwordList(COMMON, [], PASSWORDS))]);
  await ask(password.hit);
  await expect(verdict).toContainText("Breached");
  const modules = site.downloads.filter((path) => /\.wasm$|embedded/.test(path));
  expect(modules).toEqual([expect.stringMatching(/\/packed-.*\.wasm$/)]);
});
