// Runs the code in the README and the guides. HTML is run in a browser, by e2e/sdk/snippets.spec.ts, and Rust by Cargo.
import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { transformSync } from "rolldown/utils";
import { afterAll, beforeAll, expect, test } from "vitest";
import { binary, root, type Server, startListening, startServer } from "../support/server.js";
import {
  aim,
  exampleDatasets,
  exampleFolder,
  JOB_PAGES,
  jobDatasets,
  PAGES,
  type Snippet,
  snippetsOf,
  usualPasswords,
} from "../support/snippets.js";

const SHELL = readFileSync(join(root, "e2e/support/snippet-shell.sh"), "utf8");
const NOT_CODE = ["text", "json", "jsonl", "csv", "http", "toml", "yaml", "ini", "css", "nginx", "mermaid"];

/** A line that ends in `// => value` must give that value. */
function withAssertions(code: string): string {
  const checked = code.replace(/^( *)(.+); +\/\/ => (.+)$/gm, "$1assert.deepEqual($2, $3);");
  return `import assert from "node:assert/strict";\n${checked}`;
}

function node(code: string, folder: string): string[] {
  const { code: script, errors } = transformSync("snippet.ts", withAssertions(code));
  expect(errors).toEqual([]);
  writeFileSync(join(folder, "snippet.mjs"), script);
  return [process.execPath, "snippet.mjs"];
}

const COMMANDS: Record<string, (code: string, folder: string) => string[]> = {
  sh: (code) => ["bash", "-c", SHELL + code],
  python: (code) => ["python3", "-c", code],
  js: node,
  ts: node,
};

let server: Server;
let jobs: Server;
let proxy: Server;
beforeAll(async () => {
  server = await startServer(await exampleDatasets());
  jobs = await startServer([...(await jobDatasets()), await usualPasswords()]);
  proxy = await startListening(["proxy", "--url", server.url]);
});
afterAll(() => Promise.all([server?.stop(), jobs?.stop(), proxy?.stop()]));

/** Gives what a snippet printed, if it failed. */
function failureOf(snippet: Snippet, cwd: string): Promise<string | undefined> {
  const { url } = JOB_PAGES.some((page) => snippet.place.startsWith(page)) ? jobs : server;
  const [program = "", ...args] = COMMANDS[snippet.language]?.(aim(snippet, url, proxy.url), cwd) ?? [];
  const options = { cwd, env: { ...process.env, UNASKED: binary }, timeout: 60_000, maxBuffer: 1 << 26 };
  return new Promise((resolve) => {
    const child = execFile(program, args, options, (error, stdout, stderr) =>
      resolve(error ? `${snippet.place}\n${stdout.slice(-1000)}${stderr.slice(-1000)}` : undefined),
    );
    child.stdin?.end();
  });
}

const isRun = ({ language }: Snippet) => language in COMMANDS;

test.each(PAGES.filter((page) => snippetsOf(page).some(isRun)))("the snippets of %s run", async (page) => {
  const folder = await exampleFolder();
  for (const snippet of snippetsOf(page).filter(isRun)) expect.soft(await failureOf(snippet, folder)).toBeUndefined();
});

test("no snippet escapes by naming another language", () => {
  const known = [...Object.keys(COMMANDS), "html", "rust", ...NOT_CODE];
  const strays = PAGES.flatMap(snippetsOf).filter(({ language }) => !known.includes(language));
  expect(strays.map(({ place }) => place)).toEqual([]);
});

test("a wrong snippet fails", async () => {
  const folder = await exampleFolder();
  for (const [language, code] of Object.entries({ ts: "1 + 1; // => 3", sh: "unasked serve --no-such-flag words" })) {
    expect(await failureOf({ language, code, place: "here" }, folder)).toContain("here");
  }
});
