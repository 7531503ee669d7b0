import { once } from "node:events";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { type BrowserContext, chromium, expect, type Frame, type Page } from "@playwright/test";
import { launchOptions } from "./browser.js";
import { click, pressKeys, type } from "./person.js";
import { root, scratchFolder, unasked } from "./server.js";
import type { Person } from "./sign-in-flows.js";

export const BUILT_EXTENSION = join(root, "web/extension/dist/chromium");

interface Launch {
  profile?: string;
  folder?: string;
  args?: string[];
}

/** Chromium with the built extension. */
export class Install {
  private constructor(
    readonly context: BrowserContext,
    /** The options page, from which the tests also read the extension's state. */
    readonly options: Page,
    readonly page: Page,
  ) {}

  static async launch({ profile = scratchFolder(), folder = BUILT_EXTENSION, args = [] }: Launch = {}) {
    const context = await chromium.launchPersistentContext(profile, {
      ...launchOptions,
      args: [...launchOptions.args, ...args, `--disable-extensions-except=${folder}`, `--load-extension=${folder}`],
    });
    const findOptions = () => context.pages().find((opened) => opened.url().endsWith("/options.html"));
    await expect.poll(findOptions, "the options page opens on install").toBeDefined();
    return new Install(context, findOptions() as Page, await context.newPage());
  }

  /**
   * Chromium prompts for `webNavigation`, and no test can press Allow, so this copy has it from the start.
   * It still asks for `webRequest`, and gives it back, as the real one does.
   */
  static launchWithConsent() {
    const folder = scratchFolder();
    cpSync(BUILT_EXTENSION, folder, { recursive: true });
    const path = join(folder, "manifest.json");
    const manifest = JSON.parse(readFileSync(path, "utf8"));
    expect(manifest.optional_permissions).toEqual(["webNavigation", "webRequest"]);
    manifest.permissions.push(manifest.optional_permissions.shift());
    writeFileSync(path, JSON.stringify(manifest));
    return Install.launch({ folder });
  }

  /** Saves an address in the options page, and gives that page's status line. */
  async saveAddress(address: string) {
    await this.options.bringToFront();
    await this.options.getByLabel("Server address").clear();
    await type(this.options.getByLabel("Server address"), address);
    await click(this.options.getByRole("button", { name: "Save" }));
    return this.options.getByRole("status").first();
  }

  async useServer(address: string) {
    await expect(await this.saveAddress(address)).toContainText("Saved. Passwords are checked");
    await this.page.bringToFront();
  }

  /** Picks a list of harmful pages, or "" for none, and gives the status line of that part of the options page. */
  async pickPageList(name: string) {
    await this.options.bringToFront();
    await this.options.getByLabel("List of harmful pages").selectOption(name);
    await click(this.options.getByRole("button", { name: "Apply" }));
    return this.options.locator("#pages output");
  }

  badge(): Promise<string> {
    return this.options.evaluate(() => chrome.action.getBadgeText({}));
  }

  async openPopup(page = this.page) {
    await page.goto(this.options.url().replace("options", "popup"));
  }

  async stopBackground() {
    const running = () =>
      this.options.evaluate(async () => (await chrome.runtime.getContexts({})).map(({ contextType }) => contextType));
    expect(await running()).toContain("BACKGROUND");
    const session = await this.context.newCDPSession(this.options);
    await session.send("ServiceWorker.enable");
    await session.send("ServiceWorker.stopAllWorkers");
    await expect.poll(running).not.toContain("BACKGROUND");
  }
}

export const noticesOn = (page: Page): Frame[] => page.frames().filter((frame) => frame.url().includes("/notice.html"));

/** The text of a page's one notice, once that has its verdict. */
export async function noticeText(page: Page): Promise<string | undefined> {
  const [notice, second] = noticesOn(page);
  if (!notice || second) return undefined;
  const read = "document.body?.dataset.verdict && document.body.innerText";
  // The frame may go at any moment, with the page that holds it.
  return notice.evaluate<string | undefined>(read).catch(() => undefined);
}

export function personAt(page: Page): Person {
  // A locator does not see into a closed shadow root, so it never takes a notice for the page's own frame.
  const scope = async () => ((await page.locator("iframe").count()) > 0 ? page.frameLocator("iframe") : page);
  return {
    click: async (selector) => click((await scope()).locator(selector)),
    type: (text) => pressKeys(page, text),
    press: (key) => page.keyboard.press(key),
    run: (script) => page.evaluate(script),
  };
}

export async function buildSet(name: string, lines: string[], ...flags: string[]): Promise<string> {
  const folder = scratchFolder();
  writeFileSync(join(folder, "list.txt"), `${lines.join("\n")}\n`);
  await unasked("build", "set", join(folder, "list.txt"), "--out", join(folder, name), ...flags);
  return join(folder, name);
}

export interface Web {
  /** Pages are served here, and `/v1` is passed on to an Unasked server. */
  url: string;
  /** The same pages under another host name. */
  otherUrl: string;
  /** What reached the Unasked server: the method, path and size of each request. */
  asked: string[];
  queries(): number;
  /** The method and path of each request for a page. */
  served: string[];
  /** The paths of the pages whose script has run. */
  ran: string[];
  /** While set, queries get a 500. */
  broken: boolean;
  /** Keeps the answers back until the function that it gives is called. */
  holdAnswers(): () => void;
  reset(): void;
  stop(): void;
}

const SITE_WORKER = `onfetch = (event) => event.request.mode === "navigate" && event.respondWith(new Response(
  "<h1>Offline</h1><script>navigator.sendBeacon('/ran?path=offline')</script>",
  { headers: { "Content-Type": "text/html" } },
))`;

/** Run in a page, it makes a service worker answer for its site's `/bad/offline/`. */
export const INSTALL_WORKER = `navigator.serviceWorker.register("/worker.js", { scope: "/bad/offline/" })
  .then(async (site) => { while (site.active?.state !== "activated") await new Promise((go) => setTimeout(go, 50)); })`;

/** Every path is a page. `?to=URL` redirects, `?link=URL` has a link and a form, and `?leave=URL` leaves by script. */
export async function startWeb(upstream: string): Promise<Web> {
  let gate = Promise.resolve();
  const server = createServer(async (incoming, outgoing) => {
    const { url = "", method, headers } = incoming;
    const { pathname, searchParams } = new URL(url, web.url);
    if (pathname.startsWith("/v1/")) {
      const body = Buffer.concat(await incoming.toArray());
      web.asked.push(`${method} ${url} ${body.length}`);
      if (method === "POST" && web.broken) return void outgoing.writeHead(500).end();
      if (method === "POST") await gate;
      request(upstream + url, { method, headers }, (answer) => {
        answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.headers));
      })
        .on("error", () => outgoing.destroy())
        .end(body);
      return;
    }
    if (pathname === "/worker.js") {
      return void outgoing.writeHead(200, { "Content-Type": "text/javascript" }).end(SITE_WORKER);
    }
    if (pathname === "/ran") web.ran.push(searchParams.get("path") ?? "");
    if (pathname === "/ran" || pathname === "/favicon.ico") return void outgoing.writeHead(204).end();
    web.served.push(`${method} ${pathname}`);
    const [to, link, leave] = ["to", "link", "leave"].map((name) => searchParams.get(name));
    if (to) return void outgoing.writeHead(302, { Location: to }).end();
    // Without `no-store`, Back would not need the network and would prove less.
    outgoing.writeHead(200, { "Content-Type": "text/html", "Cache-Control": "no-store" });
    outgoing.end(`<!doctype html><title>Page</title><h1>${pathname}</h1>
      <script>navigator.sendBeacon("/ran?path=" + location.pathname)</script>
      ${link ? `<a href="${link}">Link</a><form method="post" action="${link}"><button>Send</button></form>` : ""}
      ${leave ? `<script>location.replace("${leave}")</script>` : ""}`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const web: Web = {
    url: `http://127.0.0.1:${port}`,
    otherUrl: `http://localhost:${port}`,
    asked: [],
    queries: () => web.asked.filter((line) => line.includes("/query ")).length,
    served: [],
    ran: [],
    broken: false,
    holdAnswers() {
      let release = () => {};
      gate = new Promise((resolve) => {
        release = resolve;
      });
      return release;
    },
    reset() {
      Object.assign(web, { asked: [], served: [], ran: [], broken: false });
      gate = Promise.resolve();
    },
    stop: () => server.close().closeAllConnections(),
  };
  return web;
}

/** Waits for that many queries, and then long enough for one too many to show. */
export async function expectQueries(web: Web, count: number) {
  await expect.poll(web.queries).toBeGreaterThanOrEqual(count);
  await new Promise((resolve) => setTimeout(resolve, 700));
  expect(web.queries(), web.asked.join("\n")).toBe(count);
}
