// The demo in a visitor's hands: on a phone, with long audits, and with a server or network that lets them down.
import type { Locator, Page } from "@playwright/test";
import { elementsDataset, PASSWORDS } from "../web/demo/datasets/catalog.mjs";
import { elementEntries } from "../web/demo/datasets/sources.mjs";
import { formatBytes } from "../web/demo/src/format.js";
import { COMMON, once, passwordList, table } from "./support/data.js";
import { serveDemoFrom } from "./support/demo.js";
import { expect, test } from "./support/page.js";
import { click, PHONE, tap, type } from "./support/person.js";
import { holdQueries } from "./support/sign-up-page.js";
import { routes, Site } from "./support/site.js";

// With fewer rows than the real table has, a BFV engine would need no keys.
const ELEMENTS = elementEntries();
const passwords = (flags: string[] = []) => once(passwordList(COMMON, flags, PASSWORDS));
const elements = (engine: string) => once(table(elementsDataset(engine), ELEMENTS, ["--engine", engine]));

async function open(page: Page, id: string, datasets: Promise<string>[], flags: string[] = []) {
  const site = await Site.serve(datasets, flags);
  serveDemoFrom(site);
  await page.goto(`${site.url}/#${id}`);
  const panel = page.locator(`#${id}`);
  return {
    site,
    panel,
    verdict: panel.getByRole("status"),
    button: (name: string) => panel.getByRole("button", { name, exact: true }),
    row: (engine: string) => panel.getByRole("row").filter({ has: page.getByRole("button", { name: engine }) }),
  };
}

async function drop(page: Page, files: Record<string, string>) {
  const dataTransfer = await page.evaluateHandle((files) => {
    const transfer = new DataTransfer();
    for (const [name, contents] of Object.entries(files)) transfer.items.add(new File([contents], name));
    return transfer;
  }, files);
  await page.dispatchEvent("h1", "drop", { dataTransfer });
}

const HEADER = "name,url,username,password\n";
/** The first login is breached. */
const longVault = (logins: number) =>
  HEADER +
  Array.from({ length: logins }, (_, at) => `Site ${at},,ann,${at === 0 ? "hunter2" : `unique-${at}`}\n`).join("");

/** Records each state of a panel's progress bar and of the text above it. */
function recordProgress(verdict: Locator) {
  return verdict.evaluateHandle((element) => {
    const states: { value: number; text: string }[] = [];
    new MutationObserver(() => {
      const bar = element.querySelector("progress");
      if (bar) states.push({ value: bar.value, text: element.querySelector("p")?.textContent ?? "" });
    }).observe(element, { subtree: true, childList: true, attributes: true });
    return states;
  });
}

test("a long audit's bar only grows, and counts logins", async ({ page }) => {
  const { verdict } = await open(page, "vault", [passwords(["--batch", "16"])]);
  const progress = await recordProgress(verdict);
  await drop(page, { "long.csv": longVault(1100) });
  await expect(verdict).toContainText("1 of 1,100 logins breached");
  const states = await progress.jsonValue();
  const values = states.map(({ value }) => value);
  expect(values).toEqual(values.toSorted((a, b) => a - b));
  expect(new Set(values).size).toBeGreaterThan(2);
  expect(states.filter(({ text }) => !/^([\d,]+ of 1,100 answered\.)?$/.test(text))).toEqual([]);
});

test("an audit waits out the rate limit, and goes on", async ({ page }) => {
  const { site, verdict } = await open(page, "vault", [passwords()], ["--rate-limit", "32/second"]);
  const progress = await recordProgress(verdict);
  await drop(page, { "long.csv": longVault(128) });
  await expect(verdict).toContainText("1 of 128 logins breached");
  expect(site.exchanges.map(({ status }) => status)).toContain(429);
  expect((await progress.jsonValue()).map(({ text }) => text)).toContainEqual(
    expect.stringMatching(/^\d+ of 128 answered\. Waiting for the server\. Going on in \d+ s\.$/),
  );
});

test("an audit waits out a restart, and keeps its answers", async ({ page }) => {
  const { site, verdict } = await open(page, "vault", [passwords()]);
  site.intercept = async ({ route }, forward) => {
    const reply = await forward();
    if (route === "query") {
      site.intercept = undefined;
      await site.server.stop();
    }
    return reply;
  };
  await drop(page, { "long.csv": longVault(96) });
  await expect(verdict).toContainText(/[1-9]\d* of 96 answered\. Waiting for the server/);
  await site.restart();
  await expect(verdict).toContainText("1 of 96 logins breached");
});

test("audits every dropped file, names each, and shows no more of an address than its host", async ({ page }) => {
  const { panel, verdict } = await open(page, "vault", [passwords()]);
  const addresses = [
    ",ftp://ann:s3cret@files.example/a,ann,hunter2",
    "https://shop.example/login?password=s3cret,https://shop.example/login?password=s3cret,bo,one",
    "Router at admin:s3cret@10.0.0.1,,cy,two",
    ",http://di:s3cret/x@broken.example,di,three",
  ];
  await drop(page, { "home.csv": HEADER + addresses.join("\n"), "work.csv": `${HEADER}Mail,,ed,123456` });
  await expect(verdict).toHaveText("2 of 5 logins breachedFrom “home.csv” and “work.csv”.");
  await expect(panel.getByRole("listitem").locator("b")).toHaveText([
    "files.example",
    "Mail",
    "shop.example",
    "Router at 10.0.0.1",
    "Line 5",
  ]);
  await expect(panel.getByRole("listitem").nth(1)).toContainText("in work.csv");
  expect(await page.content()).not.toContain("s3cret");

  await drop(page, { "safe.csv": `${HEADER}Mail,,ed,four`, "notes.csv": "title,text\na,b" });
  await expect(verdict).toContainText(
    /^The audit is incomplete.*“notes\.csv” was not audited\. This is not a password/,
  );
});

test.describe("on a phone", () => {
  test.use({ viewport: PHONE, hasTouch: true });

  test("the verdict comes onto the screen", async ({ page }) => {
    const { site, panel, verdict, button } = await open(page, "password", [passwords()]);
    const release = holdQueries(site);
    await tap(panel.getByLabel("Password", { exact: true }));
    await page.keyboard.type("hunter2");
    await tap(button("Check"));
    await expect(button("Cancel")).toBeInViewport({ ratio: 1 });
    release();
    await expect(verdict).toContainText("Breached");
    await expect(verdict).toBeInViewport({ ratio: 0.99 });

    for (const [tab, example] of [
      ["Vault", "a made-up vault"],
      ["Account", "Alice’s stolen login"],
      ["Dictionary", "lattice"],
      ["Dictionary", "frozen dessert"],
      ["URL", "example.com/news"],
      ["IP address", "1.1.1.1"],
    ]) {
      await tap(page.getByRole("tab", { name: tab }));
      await tap(page.getByRole("button", { name: example }));
      await expect(page.getByRole("tabpanel").locator(".verdict:not(.tone-busy)")).toBeInViewport({ ratio: 0.99 });
    }
  });
});

test("tells a visitor what went wrong in a visitor's words", async ({ page }) => {
  const { site, verdict, button } = await open(page, "password", [passwords()]);
  async function expectFailure(explanation: string) {
    await page.reload();
    await click(button("123456"));
    await expect(verdict).toContainText(new RegExp(`^Could not check.*${explanation}`));
    await expect(verdict).not.toContainText(/http|npm|wasmUrl|\d{3}/i);
  }
  for (const [reply, explanation] of [
    [{ status: 403, body: "" }, "does not let this page ask"],
    [{ status: 404, body: "" }, "does not have the list"],
    [{ body: "<h1>Sign in to the Wi-Fi</h1>" }, "reply made no sense"],
  ] as const) {
    site.intercept = () => reply;
    await expectFailure(explanation);
  }
  site.intercept = undefined;
  await page.route(/\.wasm$|embedded/, (route) => route.abort());
  await expectFailure("could not be loaded");
});

test("takes the hash's prefix off the screen when the field is cleared", async ({ page }) => {
  const { panel, button } = await open(page, "password", [passwords()]);
  await type(panel.getByLabel("Password", { exact: true }), "P@ssw0rd");
  await click(button("Check"));
  await expect(panel).toContainText("21BD1");
  await panel.getByLabel("Password", { exact: true }).clear();
  await expect(panel).not.toContainText("21BD1");
});

for (const fault of ["fails", "hangs"]) {
  test(`fetches the worker again after a fetch that ${fault}`, async ({ page, context }) => {
    const { verdict, button } = await open(page, "engines", [elements("simple")]);
    // The SDK falls back on a copy of the worker in a script, which has to fail too.
    await context.route(/worker/, (route, request) =>
      fault === "hangs" && !request.url().includes("embedded") ? undefined : route.abort(),
    );
    await click(button("simple"));
    await expect(verdict).toContainText("gold: Au");
    expect(page.workers()).toEqual([]);

    await context.route(/worker/, (route) => route.continue());
    await click(button("simple"));
    await expect(verdict).toContainText("gold: Au");
    await expect.poll(() => page.workers()).not.toEqual([]);
  });
}

test("the chart shows the cost of a hint or keys that an earlier lookup paid", async ({ page }) => {
  const { site, verdict, button, row } = await open(page, "engines", [elements("simple"), elements("sealpir")]);
  site.intercept = async ({ method, path }, forward) => {
    if (method !== "HEAD") return forward();
    const { headers } = await fetch(site.server.url + path, { method });
    return { headers: { "content-length": headers.get("content-length") ?? "0" }, body: "" };
  };
  await click(button("simple"));
  await expect(row("simple")).toContainText("once");
  const cost = await row("simple").locator("td small").innerText();
  const hintBytes = site.exchanges.findLast(({ route }) => route === "hint")?.replyBytes ?? 0;
  expect(cost).toBe(`+ ${formatBytes(hintBytes)} once`);
  await page.reload();
  await click(button("simple"));
  await expect(row("simple")).toContainText(cost);

  site.exchanges = [];
  const release = holdQueries(site);
  await click(button("sealpir"));
  await expect.poll(() => routes(site.exchanges)).toEqual(expect.arrayContaining(["keys", "query"]));
  await click(button("Cancel"));
  release();
  await click(button("sealpir"));
  await expect(verdict).toContainText("Answered by sealpir");
  await expect(row("sealpir")).toContainText("once");
});

test("the chart leaves out time spent waiting behind cancelled work", async ({ page }) => {
  // The worker starts each step at once, but here it is kept busy first, as a cancelled step of a slow engine would.
  const { button, row, verdict } = await open(page, "engines", [elements("simple")]);
  await click(button("simple"));
  await expect(verdict).toContainText("Answered by simple");
  await page.route("**/query", async (route) => {
    await page.workers()[0]?.evaluate("setTimeout(() => { for (const end = Date.now() + 2000; Date.now() < end; ); })");
    await route.continue();
  });
  const started = Date.now();
  await click(button("simple"));
  await expect(row("simple").getByRole("cell").last()).toHaveText(/\d/);
  const waited = Date.now() - started;
  const [figure, unit] = (await row("simple").getByRole("cell").last().innerText()).split(" ");
  expect(Number(figure) * (unit?.startsWith("s") ? 1000 : 1)).toBeLessThan(waited - 1000);
});

test("Cancel keeps the focus, and takes a slow click, while Run all moves to the next engine", async ({ page }) => {
  const { site, verdict, button } = await open(page, "engines", ["packed", "simple", "frodo"].map(elements));
  const answers: (() => void)[] = [];
  site.spoil("query", (body) => new Promise((resolve) => answers.push(() => resolve({ body }))));
  async function moveOnTo(engine: string) {
    await expect.poll(() => answers).toHaveLength(1);
    answers.pop()?.();
    await expect(verdict).toContainText(`Asking with ${engine}`);
  }
  await click(button("Run all"));
  await page.keyboard.press("Tab");
  await moveOnTo("simple");
  await expect(button("Cancel")).toBeFocused();
  await button("Cancel").hover();
  await page.mouse.down();
  await moveOnTo("frodo");
  await page.mouse.up();
  await expect(verdict).toContainText("Cancelled");
});
