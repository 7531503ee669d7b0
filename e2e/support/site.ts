// A web site in front of the real server. It hosts the built SDK, and records or spoils what passes through.
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { root, type Server, startServer } from "./server.js";

export interface Reply {
  status?: number;
  headers?: Record<string, string>;
  body: Uint8Array | string;
}

export interface Exchange {
  method: string;
  path: string;
  /** The last part of the path: `query`, `hint`, `keys`, `oprf`, or a manifest's name. */
  route: string;
  headers: IncomingMessage["headers"];
  body: Buffer<ArrayBuffer>;
  status?: number;
  replyBytes?: number;
}

type Forward = () => Promise<Reply & { body: Buffer }>;

const TYPES: Record<string, string> = { ".js": "text/javascript", ".wasm": "application/wasm", "": "text/html" };

export const pageWith = (body: string) =>
  `<!doctype html><html lang="en"><meta charset="utf-8"><title>Test</title><main><h1>Test</h1>${body}</main>`;

const running = new Set<Site>();

export class Site {
  /** With no slash at the end. */
  url = "";
  /** Requests to the API, in order. */
  exchanges: Exchange[] = [];
  /** The paths of the other requests. */
  downloads: string[] = [];
  /** Served beside `/sdk/`. The page at `/` has the SDK as the global `sdk`. */
  files: Record<string, Reply> = {};
  /** Takes over the API's requests. */
  intercept?: (exchange: Exchange, forward: Forward) => Promise<Reply> | Reply;
  server!: Server;

  readonly #start: () => Promise<Server>;
  readonly #front = createServer(async (request, response) => {
    try {
      const { status = 200, headers, body } = await this.#reply(request);
      response.writeHead(status, { "access-control-allow-origin": "*", ...headers }).end(body);
    } catch {
      // As a server that is down would.
      response.destroy();
    }
  });

  private constructor(start: () => Promise<Server>) {
    this.#start = start;
  }

  static async serve(datasets: (string | Promise<string>)[], flags: string[] = []): Promise<Site> {
    const paths = await Promise.all(datasets);
    const site = new Site(() => startServer(paths, ["--reload-interval", "20ms", ...flags]));
    site.server = await site.#start();
    running.add(site);
    await once(site.#front.listen(0, "127.0.0.1"), "listening");
    site.url = `http://127.0.0.1:${(site.#front.address() as AddressInfo).port}`;
    site.reset();
    return site;
  }

  static async stopAll(): Promise<void> {
    for (const site of running) {
      site.#front.close().closeAllConnections();
      await site.server.stop();
    }
    running.clear();
  }

  reset(): void {
    this.exchanges = [];
    this.downloads = [];
    this.intercept = undefined;
    this.files = {
      "/": { body: pageWith('<script type="module" src="/page.js"></script>') },
      "/page.js": { body: 'import * as sdk from "/sdk/index.js"; globalThis.sdk = sdk;' },
    };
  }

  async restart(): Promise<void> {
    await this.server.stop();
    this.server = await this.#start();
  }

  /** Runs a build into a served dataset, and waits until the server has the new version. */
  async rebuild(name: string, build: () => Promise<unknown>): Promise<void> {
    const version = async () => (await (await fetch(`${this.server.url}/v1/datasets/${name}`)).json()).version;
    const before = await version();
    await build();
    while ((await version()) === before) await new Promise((resolve) => setTimeout(resolve, 20));
  }

  /** The API's requests while `action` runs. */
  async capture(action: () => Promise<unknown>): Promise<Exchange[]> {
    const start = this.exchanges.length;
    await action();
    return this.exchanges.slice(start);
  }

  /** Changes the replies on one route. */
  spoil(route: string, change: (body: Buffer, exchange: Exchange) => Reply | Promise<Reply>): void {
    this.intercept = async (exchange, forward) => {
      const reply = await forward();
      return exchange.route === route ? change(reply.body, exchange) : reply;
    };
  }

  async #reply(request: IncomingMessage): Promise<Reply> {
    const { method = "GET", headers, url = "/" } = request;
    const path = new URL(url, this.url).pathname;
    if (!path.startsWith("/v1/")) return this.#file(path);
    const exchange: Exchange = { method, path, route: path.replace(/.*\//, ""), headers, body: await buffer(request) };
    this.exchanges.push(exchange);
    const forward = async () => {
      const response = await fetch(this.server.url + url, { method, body: method === "POST" ? exchange.body : null });
      const passed = [...response.headers].filter(([name]) => /^(content-type|server-timing|retry-after)$/.test(name));
      const body = Buffer.from(await response.arrayBuffer());
      return { status: response.status, headers: Object.fromEntries(passed), body };
    };
    const reply = await (this.intercept ? this.intercept(exchange, forward) : forward());
    Object.assign(exchange, { status: reply.status ?? 200, replyBytes: reply.body.length });
    return reply;
  }

  #file(path: string): Reply {
    this.downloads.push(path);
    const packaged = join(root, "web/sdk/dist", path.replace(/^\/sdk\//, ""));
    const inSdk = path.startsWith("/sdk/") && existsSync(packaged);
    const file: Reply = this.files[path] ?? (inSdk ? { body: readFileSync(packaged) } : { status: 404, body: "" });
    return { ...file, headers: { "content-type": TYPES[extname(path)] ?? "text/plain", ...file.headers } };
  }
}

/** All that the server can see of some requests, but for the bytes of their bodies. */
export function outline(exchanges: Exchange[]) {
  return exchanges.map(({ body, ...rest }) => ({ ...rest, bodyBytes: body.length }));
}

export const routes = (exchanges: Exchange[]) => exchanges.map(({ route }) => route);
