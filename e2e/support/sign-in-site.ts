import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";

const FORM = `<form action="/done" method="post">
  <label>Email <input name="email"></label><br><label>Password <input type="password"></label><br>
  <button>Sign in</button></form>`;

const PAGES: Record<string, (otherOrigin: string) => string> = {
  "/form": () => FORM,
  "/strict": () => FORM,
  "/done": () => "<h1>Signed in</h1>",
  "/blank": () => "",
  "/iframe": (otherOrigin) => `<iframe width="700" height="200" src="${otherOrigin}/form"></iframe>`,
  "/srcdoc": () => `<iframe width="700" height="200" srcdoc='${FORM}'></iframe>`,
  "/sandbox": () => `<iframe width="700" height="200" sandbox="allow-scripts" src="/form"></iframe>`,
  "/dialog": () => `<dialog>${FORM}</dialog><script>document.querySelector("dialog").showModal()</script>`,
  "/later": () => `<script>setTimeout(() => { document.body.innerHTML = ${JSON.stringify(FORM)}; }, 200)</script>`,
  "/shadow": () => `<div><template shadowrootmode="open">
    <div><template shadowrootmode="open">${FORM}</template></div></template></div>`,
};

const STRICT_HEADERS = {
  "Content-Security-Policy": "default-src 'none'; require-trusted-types-for 'script'",
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};

export interface Site {
  url: string;
  /** The bodies of the queries that passed through. */
  queries: Buffer[];
  /** While true, queries get a 500. */
  broken: boolean;
  stop(): void;
}

/** Serves sign-in pages, and passes `/v1` on to an Unasked server so that a test sees what an extension sends. */
export async function startSignInSite(upstream: string): Promise<Site> {
  const server = createServer(async (incoming, outgoing) => {
    const { url = "", method, headers } = incoming;
    if (!url.startsWith("/v1/")) {
      const body = PAGES[url]?.(site.url.replace("127.0.0.1", "localhost"));
      outgoing.writeHead(body === undefined ? 404 : 200, {
        "Content-Type": "text/html",
        ...(url === "/strict" && STRICT_HEADERS),
      });
      outgoing.end(`<!doctype html><title>Sign in</title><body>${body}`);
      return;
    }
    const body = Buffer.concat(await incoming.toArray());
    if (method === "POST") site.queries.push(body);
    if (method === "POST" && site.broken) {
      outgoing.writeHead(500, { "Access-Control-Allow-Origin": "*" }).end();
      return;
    }
    request(upstream + url, { method, headers }, (answer) => {
      answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.headers));
    })
      .on("error", () => outgoing.destroy())
      .end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const site: Site = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    queries: [],
    broken: false,
    stop: () => server.close().closeAllConnections(),
  };
  return site;
}
