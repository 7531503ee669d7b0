// A first check against the million passwords, from an empty cache, on a page that uses no bundler.
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { type Browser, expect, test } from "@playwright/test";
import { millionPasswords } from "../support/data.js";
import { root, scratchFolder, startServer } from "../support/server.js";
import { kib, median, ms, print } from "./figures.js";

const THROTTLED = { offline: false, latency: 150, downloadThroughput: 1_600_000 / 8, uploadThroughput: 750_000 / 8 };

const PAGE = `<!doctype html><link rel="icon" href="data:,"><script type="module">
import { createClient } from "./index.js";
let uploadBytes;
const client = createClient({ url: "/", onLookup: (lookup) => (uploadBytes = lookup.uploadBytes) });
globalThis.checked = client.checkPassword("P@ssw0rd").then(({ rank }) => ({ rank, uploadBytes, at: performance.now() }));
</script>`;

async function visit(browser: Browser, url: string) {
  const page = await browser.newPage();
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Network.enable");
  await devtools.send("Network.emulateNetworkConditions", THROTTLED);
  const finished: Promise<{ api: boolean; bodies: number; headers: number }>[] = [];
  page.on("request", (request) => {
    const sized = request.sizes().then((sizes) => ({
      api: request.url().includes("/v1/"),
      bodies: sizes.responseBodySize,
      headers: sizes.requestHeadersSize + sizes.responseHeadersSize,
    }));
    finished.push(sized);
  });
  await page.goto(url);
  const { rank, uploadBytes, at } = await page.evaluate<{ rank: number; uploadBytes: number; at: number }>("checked");
  expect(rank).toBe(15_407);
  const requests = await Promise.all(finished);
  await page.close();
  return {
    at,
    api: requests.reduce((sum, { api, bodies }) => sum + (api ? bodies : 0), uploadBytes),
    all: requests.reduce((sum, { bodies, headers }) => sum + bodies + headers, uploadBytes),
  };
}

test("a cold page", async ({ browser }) => {
  const folder = scratchFolder();
  cpSync(join(root, "web/sdk/dist"), folder, { recursive: true });
  writeFileSync(join(folder, "index.html"), PAGE);
  const modules = readdirSync(join(folder, "wasm")).filter((file) => file.endsWith(".wasm"));
  for (const file of ["index.js", ...modules.map((file) => `wasm/${file}`)]) {
    const gzipped = gzipSync(readFileSync(join(folder, file)), { level: 9 });
    writeFileSync(join(folder, `${file}.gz`), gzipped);
    print({ [`${file}, gzipped`]: kib(gzipped.length) });
  }
  const server = await startServer([await millionPasswords()], ["--web", folder, "--web-policy", "off"]);
  const visits = [];
  for (let run = 0; run < 5; run++) visits.push(await visit(browser, server.url));
  await server.stop();
  print({
    "manifest, query and answer: bodies": kib(median(visits.map(({ api }) => api))),
    "the whole visit, with headers": kib(median(visits.map(({ all }) => all))),
    "navigation to result, at 1.6 / 0.75 Mbit/s and 150 ms": ms(median(visits.map(({ at }) => at))),
  });
});
