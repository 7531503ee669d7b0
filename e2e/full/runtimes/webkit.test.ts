import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import {
  ANSWERS,
  allowEngines,
  checkPassword,
  FOUND,
  getText,
  QUESTIONS,
  type Question,
  questionDatasets,
} from "../../node/module-questions.js";
import { pageWith, routes, Site } from "../../support/site.js";
import { type Browser, startWebKit } from "./webdriver.js";

const ASK = readFileSync(join(import.meta.dirname, "../projects/runtimes/ask.js"));

let site: Site;
let browser: Browser;
beforeAll(async () => {
  site = await Site.serve(await questionDatasets());
  browser = await startWebKit();
});
beforeEach(() => site.reset());
afterAll(() => Promise.all([browser?.stop(), Site.stopAll()]));

/** Asks in a fresh page, which imports the SDK from `origin`. */
async function answers(questions: Question[], options = {}, origin = site.url) {
  site.files["/ask.js"] = { body: ASK };
  await browser.open(site.url);
  return browser.evaluate(`
    const [{ createClient }, { askEach }] = await Promise.all([import("${origin}/sdk/index.js"), import("${site.url}/ask.js")]);
    return askEach(createClient(${JSON.stringify({ url: "/", allowEngines, ...options })}), ${JSON.stringify(questions)});`);
}

test.each([false, true])("every question is answered with worker: %s", async (worker) => {
  const questions = QUESTIONS.map(([, question]) => question);
  expect(await answers(questions, { worker })).toMatchObject(ANSWERS);
  expect(site.downloads.includes("/sdk/worker.js")).toBe(worker);
});

test("from a CDN, the worker starts from a blob", async () => {
  const cdn = site.url.replace("127.0.0.1", "localhost");
  expect(await answers([checkPassword("hunter2")], { worker: true }, cdn)).toEqual([FOUND]);
  expect(site.downloads).toContain("/sdk/wasm/worker.embedded.js");
});

test("a hint outlasts the page", async () => {
  await answers([getText("frodo")]);
  site.reset();
  expect(await answers([getText("frodo")])).toEqual(["open"]);
  expect(routes(site.exchanges)).toEqual(["frodo", "query"]);
});

test("a strict CSP needs one directive", async () => {
  const under = (policy: string) => {
    site.files["/"] = { body: pageWith(""), headers: { "content-security-policy": policy } };
    return answers([checkPassword("hunter2")]);
  };
  const advice = { code: "wasm-blocked", message: expect.stringContaining("'wasm-unsafe-eval'") };
  expect(await under("default-src 'self'")).toEqual([advice]);
  expect(await under("default-src 'self'; script-src 'self' 'wasm-unsafe-eval'")).toEqual([FOUND]);
});
