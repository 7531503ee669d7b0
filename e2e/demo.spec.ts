import { join } from "node:path";
import { expect, type Locator, type Page, type Request, test } from "@playwright/test";
import { CREDENTIALS, elementsDataset, PASSWORDS, WORDS } from "../web/demo/datasets/catalog.mjs";
import { formatBytes } from "../web/demo/src/format.js";
import { expectAccessible } from "./support/accessibility.js";
import { startDemo } from "./support/demo.js";
import { buildDataset, root, type Server, startServer } from "./support/server.js";

const QUICK_ENGINES = ["packed", "simple", "sealpir"];
const MARKUP = "<img src=x onerror=alert(1)><b>bold</b> &amp;";

let server: Server;
let requests: Request[];
let complaints: string[];

test.beforeAll(async () => {
  server = await startDemo([PASSWORDS, WORDS, CREDENTIALS, ...[...QUICK_ENGINES, "download"].map(elementsDataset)]);
});
test.afterAll(() => server?.stop());

test.beforeEach(({ page, context }) => {
  requests = [];
  complaints = [];
  context.on("request", (request) => requests.push(request));
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("console", (message) => {
    if (message.text().includes("Content Security Policy")) complaints.push(message.text());
  });
});

test.afterEach(async ({ page, context }) => {
  expect(complaints).toEqual([]);
  const origins = new Set(requests.map((request) => new URL(request.url()).origin));
  expect([...origins], "the hosts that the page contacted").toEqual([new URL(page.url()).origin]);
  expect(await context.cookies()).toEqual([]);
});

const posts = () => requests.filter((request) => request.method() === "POST");
const verdict = (panel: Locator) => panel.getByRole("status");

async function open(page: Page, id: string, url = server.url): Promise<Locator> {
  await page.goto(`${url}/#${id}`);
  return page.locator(`#${id}`);
}

async function ask(panel: Locator, ...values: string[]) {
  const fields = panel.locator("form input");
  for (const [at, value] of values.entries()) await fields.nth(at).fill(value);
  await fields.nth(values.length - 1).press("Enter");
}

/** The picture holds a byte in each pixel's alpha. */
async function drawnBytes(canvas: Locator, length: number): Promise<Buffer> {
  const base64 = await canvas.evaluate((element: HTMLCanvasElement) => {
    const data = element.getContext("2d")?.getImageData(0, 0, element.width, element.height).data ?? [];
    let alphas = "";
    for (let at = 3; at < data.length; at += 4) alphas += String.fromCharCode(data[at] ?? 0);
    return btoa(alphas);
  });
  return Buffer.from(base64, "base64").subarray(0, length);
}

function chooseVault(panel: Locator, name: string, contents: string) {
  return panel
    .locator("input[type=file]")
    .setInputFiles({ name, mimeType: "text/plain", buffer: Buffer.from(contents) });
}

test("checks passwords against the million, and the server cannot tell a hit from a miss", async ({ page }) => {
  const panel = await open(page, "password");
  await panel.getByLabel("Password", { exact: true }).pressSequentially("P@ssw0rd");
  expect(posts(), "queries while typing").toEqual([]);
  await page.keyboard.press("Enter");
  await expect(verdict(panel)).toContainText(/^Breached.*number 15,407 /);
  await ask(panel, "Password1");
  await expect(verdict(panel)).toContainText("number 3,068 ");
  await panel.getByRole("button", { name: "123456" }).click();
  await expect(verdict(panel)).toContainText("number 1 ");
  await panel.getByRole("button", { name: "plum-ferry-oboe-92" }).click();
  await expect(verdict(panel)).toContainText("Not in this list");

  const seen = posts().map(async (request) => ({
    url: request.url(),
    headers: await request.allHeaders(),
    up: request.postDataBuffer()?.length,
    down: Number(await (await request.response())?.headerValue("content-length")),
  }));
  const [first, ...others] = await Promise.all(seen);
  expect(first?.up).toBeGreaterThan(1000);
  expect(first?.down).toBeGreaterThan(1000);
  expect(others).toEqual([first, first, first]);

  await panel.getByLabel("Password", { exact: true }).press("x");
  await expect(verdict(panel), "the verdict on other text").toBeEmpty();
});

test("draws the bytes that really crossed the network", async ({ page }) => {
  const panel = await open(page, "password");
  await expectAccessible(page);
  await ask(panel, "P@ssw0rd");
  await expect(verdict(panel)).toContainText("Breached");

  const [request] = posts();
  const bodies = { ".query": request?.postDataBuffer(), ".answer": await (await request?.response())?.body() };
  for (const [figure, body] of Object.entries(bodies)) {
    if (!body) throw new Error(`no body was captured for ${figure}`);
    expect((await drawnBytes(panel.locator(`${figure} canvas`), body.length)).equals(body)).toBe(true);
    await expect(panel.locator(figure)).toContainText(formatBytes(body.length));
  }
  await expect(panel.getByRole("term")).toHaveText(["Encrypt", "Network", "Server", "Decrypt"]);
  await expect(panel.getByRole("definition")).toHaveText(Array(4).fill(/^[\d.]+ m?s$/));
  await expect(panel.locator(".theirs")).toContainText("20 bits: 21BD1");
  await expectAccessible(page, "#password");
});

test("reveals bits only while the box is ticked, and shows which", async ({ page }) => {
  const panel = await open(page, "password");
  await panel.getByLabel("Reveal 4 bits").check();
  await ask(panel, "P@ssw0rd");
  await expect(verdict(panel)).toContainText("number 15,407 ");
  const bits = posts()[0]?.postDataBuffer()?.[21]?.toString(2).padStart(4, "0");
  await expect(panel.locator(".ours")).toContainText(`4 bits: ${bits}`);
  await panel.getByLabel("Reveal 4 bits").uncheck();
  await ask(panel, "123456");
  await expect(panel.locator(".ours")).toContainText("0 bits");
  expect(posts().map((request) => request.postDataBuffer()?.[1])).toEqual([7, 1]);
});

test("shows a failure as a failure, and recovers", async ({ page }) => {
  const panel = await open(page, "password");
  const failures: [string, Parameters<Page["route"]>[1]][] = [
    ["could not be reached", (route) => route.abort()],
    ["had a problem", (route) => route.fulfill({ status: 500 })],
    [
      "arrived damaged",
      async (route) => {
        const response = await route.fetch();
        await route.fulfill({ response, body: (await response.body()).reverse() });
      },
    ],
  ];
  for (const [reason, handler] of failures) {
    await page.route("**/query", handler);
    await ask(panel, "P@ssw0rd");
    await expect(verdict(panel)).toContainText(new RegExp(`^Could not check.*${reason}`));
    await page.unroute("**/query");
  }
  await expectAccessible(page, "#password");

  await page.route("**/query", () => {});
  await ask(panel, "P@ssw0rd");
  await expect(panel.getByRole("progressbar")).toBeVisible();
  await expectAccessible(page, "#password");
  await panel.getByRole("button", { name: "Cancel" }).click();
  await expect(verdict(panel)).toContainText("Cancelled");
  await expect(panel.getByLabel("Password", { exact: true })).toBeFocused();

  await page.unroute("**/query");
  await ask(panel, "P@ssw0rd");
  await expect(verdict(panel)).toContainText("Breached");
});

test("audits a dropped vault, which never leaves the page", async ({ page }) => {
  const secrets = ["sunshine", "walnut-gazebo-81", "carol@example.org", "bank.example"];
  const vault = [
    "name,url,username,password,note",
    "Safe,https://safe.example/,carol,walnut-gazebo-81,",
    `${MARKUP},https://bank.example/,carol@example.org,sunshine,`,
    "Twin,https://twin.example/,carol,sunshine,",
    "Note,,,,no password",
  ].join("\r\n");
  await open(page, "password");
  const dataTransfer = await page.evaluateHandle((contents) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([contents], "passwords.csv"));
    return transfer;
  }, vault);
  await page.dispatchEvent("h1", "drop", { dataTransfer });

  const panel = page.getByRole("tabpanel", { name: "Vault" });
  await expect(verdict(panel)).toContainText(/^2 of 3 logins breached.*1 row skipped/);
  await expect(panel.getByRole("listitem")).toHaveText([
    `${MARKUP}carol@example.orgBreachedUsed 2 times`,
    "TwincarolBreachedUsed 2 times",
    "SafecarolNot listed",
  ]);
  expect(await page.content()).not.toMatch(/sunshine|walnut/);
  for (const request of requests) {
    const sent = `${request.url()} ${JSON.stringify(request.headers())} ${request.postDataBuffer()?.toString("latin1")}`;
    expect(secrets.filter((secret) => sent.includes(secret))).toEqual([]);
  }
  await expectAccessible(page, "#vault");

  const traffic = () => posts().map((request) => [request.url(), request.postDataBuffer()?.length]);
  const withHits = traffic();
  expect(withHits).not.toEqual([]);
  requests = [];
  await chooseVault(panel, "other.csv", "url,username,password\nhttps://a.example/,dan,pebble-tuba-4471\n");
  await expect(verdict(panel)).toContainText("1 login, none in this list");
  expect(traffic()).toEqual(withHits);

  await chooseVault(panel, "locked.json", JSON.stringify({ encrypted: true, passwordProtected: true, data: "2.AA==" }));
  await expect(verdict(panel)).toContainText(/^Could not read.*encrypted/);
  expect(traffic()).toEqual(withHits);
});

test("checks an account against the list that is labelled as made up", async ({ page }) => {
  const panel = await open(page, "account");
  await expect(panel).toContainText("This list is made up");
  await ask(panel, "Alice@Example.org ", "tea-party-1865");
  await expect(verdict(panel)).toContainText("Stolen");
  await expect(panel.locator(".trace")).toContainText("blinded exchange");
  await panel.getByRole("button", { name: "Bob, with her password" }).click();
  await expect(verdict(panel)).toContainText("Not in this list");
  await expectAccessible(page, "#account");

  await page.route("**/oprf", (route) => route.fulfill({ status: 429, headers: { "Retry-After": "42" } }));
  await panel.getByRole("button", { name: "Alice’s stolen login" }).click();
  await expect(verdict(panel)).toContainText(/^Could not check.*42 s/);
});

test("looks words up in WordNet", async ({ page }) => {
  const panel = await open(page, "dictionary");
  await ask(panel, " Lattice");
  await expect(panel.getByRole("listitem")).toHaveText([/^an arrangement of points/, /^small opening/, /^framework/]);
  await expectAccessible(page, "#dictionary");
  for (const [spelling, definition] of [
    ["o’clock", "according to the clock"],
    ["café", "a small restaurant"],
    ["ice  cream", "frozen dessert"],
  ] as const) {
    await ask(panel, spelling);
    await expect(panel.getByRole("listitem")).toContainText([definition]);
  }
  await ask(panel, "latticez");
  await expect(verdict(panel)).toContainText("Not in the dictionary");
  await expect(panel.getByRole("listitem")).toHaveCount(0);
});

test("shows a dataset's values as text, and says when a dataset is missing", async ({ page }) => {
  const input = { file: "words.json", contents: JSON.stringify({ "<i>key</i>": MARKUP }) };
  const words = await buildDataset({ kind: "table", name: WORDS, input });
  const other = await startServer([words], ["--web", join(root, "web/demo/dist")]);
  try {
    const dictionary = await open(page, "dictionary", other.url);
    await ask(dictionary, "<i>key</i>");
    await expect(dictionary.getByRole("listitem")).toHaveText([MARKUP]);
    await expect(verdict(dictionary)).toContainText("<i>key</i>");

    const password = await open(page, "password", other.url);
    await ask(password, "P@ssw0rd");
    await expect(verdict(password)).toContainText(/^Could not check.*does not have/);
  } finally {
    await other.stop();
  }
});

test("charts the same lookup on several engines, and goes on past those that fail", async ({ page }) => {
  const panel = await open(page, "engines");
  const row = (engine: string) => panel.getByRole("row").filter({ has: page.getByRole("button", { name: engine }) });
  await panel.getByRole("button", { name: "Run all" }).click();
  await expect(row("damgard-jurik")).toContainText("Failed");
  for (const engine of QUICK_ENGINES) await expect(row(engine).getByRole("cell")).toHaveText([/\d.*B/, /\d m?s/]);
  await expect(row("simple")).toContainText("once");
  await expect(row("packed")).not.toContainText("once");
  await expect(row("download").getByRole("cell")).toHaveText([/^No query \+ [\d.]+ KiB once$/, "–"]);
  await expect(verdict(panel)).toContainText("gold: Au, atomic number 79Answered by download");
  await expect(panel.locator(".trace")).toContainText("No query was sent");
  expect(posts().filter((request) => request.url().includes("download"))).toEqual([]);

  await row("simple").getByRole("button").click();
  await expect(verdict(panel)).toContainText("gold: Au, atomic number 79Answered by simple");
  await expect(row("simple").getByRole("button")).toHaveAttribute("aria-pressed", "true");
  await expectAccessible(page, "#engines");
});

test("works by keyboard, and fits a small phone", async ({ page }) => {
  await page.setViewportSize({ width: 320, height: 640 });
  await page.goto(server.url);
  await page.getByRole("tab", { name: "Password" }).focus();
  for (const name of ["IP address", "URL", "Dictionary", "Account", "Vault", "Password"]) {
    await page.keyboard.press("ArrowLeft");
    await expect(page.getByRole("tab", { name, selected: true })).toBeFocused();
    await expect(page.getByRole("tabpanel")).toHaveAccessibleName(name);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(320);
  }
  await page.keyboard.press("Tab");
  await page.keyboard.type("123456\n");
  await expect(verdict(page.getByRole("tabpanel"))).toContainText("Breached");
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(320);
});

test("has a policy that stops inline code and other origins", async ({ page }) => {
  await page.goto(server.url);
  const blocked = await page.evaluateHandle(
    (otherOrigin) => {
      const directives = new Set<string>();
      document.addEventListener("securitypolicyviolation", ({ effectiveDirective, originalPolicy }) => {
        // The page's own policy, which holds on any host, and not the one that the server adds.
        if (originalPolicy.startsWith("default-src 'none'")) directives.add(effectiveDirective);
      });
      document.head.append(Object.assign(document.createElement("script"), { text: "document.title = ''" }));
      document.head.append(Object.assign(document.createElement("style"), { textContent: "p { top: 0 }" }));
      fetch(otherOrigin).catch(() => {});
      return directives;
    },
    server.url.replace("127.0.0.1", "localhost"),
  );
  await expect
    .poll(() => blocked.evaluate((directives) => [...directives].sort()))
    .toEqual(["connect-src", "script-src-elem", "style-src-elem"]);
  expect(complaints.splice(0), "the other tests would notice a violation").not.toEqual([]);
});
