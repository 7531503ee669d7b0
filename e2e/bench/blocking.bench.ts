// The longest that a page's thread is kept from its timers during a first lookup, loading included.
import { credentials, millionPasswords, once, passwordList, table, wordSample } from "../support/data.js";
import { expect, test } from "../support/page.js";
import { Site } from "../support/site.js";
import { ms, print } from "./figures.js";

const ENGINES = ["frodo", "sealpir", "gentry-ramzan"];
const VAULT = Array.from({ length: 1000 }, (_, at) => `password-${at}`);

/** Runs in the page. */
async function longestPause([dataset, vault]: [string, string[]]) {
  let [last, longest] = [performance.now(), 0];
  const tick = () => {
    longest = Math.max(longest, performance.now() - last);
    last = performance.now();
  };
  const timer = setInterval(tick);
  if (dataset === "passwords") await client.checkPassword("hunter2", { dataset });
  else if (dataset === "vault") await client.audit(vault, { dataset });
  else if (dataset === "credentials") await client.checkCredential("alice@example.org", "hunter2");
  else await client.dataset(dataset).get("lattice");
  clearInterval(timer);
  tick();
  return longest;
}

test("blocking of the page", async ({ page, open }) => {
  const words = (engine: string) => (engine === "gentry-ramzan" ? wordSample(6, 30) : wordSample(5000));
  const site = await Site.serve([
    millionPasswords(),
    once(passwordList(VAULT, ["--batch", "256"], "vault")),
    once(credentials()),
    ...ENGINES.map((engine) => once(table(engine, words(engine), ["--engine", engine]))),
  ]);
  const cases = [false, true].map((worker) => ({ dataset: "passwords", worker }));
  for (const dataset of ["vault", "credentials", ...ENGINES]) cases.push({ dataset, worker: true });
  for (const { dataset, worker } of cases) {
    await open(site, { worker, allowEngines: ENGINES });
    const pause = await page.evaluate(longestPause, [dataset, VAULT] as [string, string[]]);
    print({ [`${dataset}, ${worker ? "with a" : "with no"} worker: longest pause`]: ms(pause) });
  }
  expect(site.downloads).toContain("/sdk/worker.js");
});
