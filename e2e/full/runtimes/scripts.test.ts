// Deno, Bun, and Node with node-fetch.
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import {
  ANSWERS,
  allowEngines,
  checkPassword,
  FOUND,
  QUESTIONS,
  questionDatasets,
} from "../../node/module-questions.js";
import { Site } from "../../support/site.js";
import { runWith } from "../outside.js";
import { installed, projectWithSdk } from "./project.js";

const project = projectWithSdk();
const questions = QUESTIONS.map(([, question]) => question);
/** No check for updates, no crash report, and no cache outside the project. */
const SETTINGS = {
  DENO_NO_UPDATE_CHECK: "1",
  DENO_DIR: project,
  DO_NOT_TRACK: "1",
  BUN_RUNTIME_TRANSPILER_CACHE_PATH: "0",
};

let site: Site;
beforeAll(async () => {
  site = await Site.serve(await questionDatasets());
});
beforeEach(() => site.reset());
afterAll(Site.stopAll);

async function answersFrom([program = "", ...args]: string[], job: object): Promise<unknown> {
  return JSON.parse(await runWith(SETTINGS, project, program, ...args, JSON.stringify(job)));
}

describe.each([
  ["Deno", ["deno", "run", "--cached-only", "--allow-net=127.0.0.1", "--allow-read", "script.js"]],
  ["Bun", ["bun", "--no-install", "script.js"]],
])("%s", (_, command) => {
  test.each([false, true])("answers every question with worker: %s, and then exits", async (worker) => {
    const options = { url: site.url, allowEngines, worker };
    expect(await answersFrom(command, { options, questions })).toMatchObject(ANSWERS);
  });
});

describe.each([
  [2, "node-fetch-2/lib/index.js"],
  [3, "node-fetch/src/index.js"],
])("node-fetch %i", (_, file) => {
  const library = pathToFileURL(installed(file));
  const answers = (questions: unknown[]) =>
    answersFrom([process.execPath, "with-fetch.js"], { library, options: { url: site.url, allowEngines }, questions });

  test("answers every question", async () => {
    expect(await answers(questions)).toMatchObject(ANSWERS);
    expect(site.exchanges[0]?.headers["user-agent"]).toContain("node-fetch");
  });

  test("a refusal, a reply that is too long and a timeout are errors, and leave the client fit", async () => {
    const faults = [
      { status: 403, body: JSON.stringify({ detail: "no token" }) },
      { body: new Uint8Array(8 << 20) },
      new Promise<never>(() => {}),
    ];
    site.intercept = ({ route }, forward) => (route === "query" && faults.shift()) || forward();
    const check = checkPassword("hunter2");
    expect(await answers([check, check, { ...check, args: ["hunter2", { timeoutMs: 2000 }] }, check])).toMatchObject([
      { code: "unauthorized", message: expect.stringContaining("no token") },
      { code: "invalid-answer" },
      { code: "timeout" },
      FOUND,
    ]);
  });
});
