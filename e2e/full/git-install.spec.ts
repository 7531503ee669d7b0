// Installs the last commit from a git URL. Each test compiles from nothing, and takes minutes.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "@playwright/test";
import { root, startServer } from "../support/server.js";
import { EXPECTED, newProject, projectDatasets, run } from "./outside.js";

const repository = pathToFileURL(root).href.replace(/\/$/, "");

test.describe.configure({ timeout: 3_600_000 });

test("npm install gives an SDK that works", async () => {
  const project = newProject();
  await run(project, "npm", "install", "--no-audit", `git+${repository}`);
  const server = await startServer(await projectDatasets());
  const printed = await run(project, process.execPath, "node.js", server.url).finally(server.stop);
  expect(printed.trim()).toBe(EXPECTED);
});

test("cargo install gives a server that works", async () => {
  const project = newProject();
  await run(project, "cargo", "install", "--locked", "--root", project, "--git", repository, "unasked");
  const installed = join(project, "bin/unasked");
  await run(project, "sh", "-c", "printf 'word,meaning\\nlattice,a grid\\n' > words.csv");
  await run(project, installed, "build", "table", "words.csv", "--out", "words");
  const server = await startServer([join(project, "words")], [], installed);
  const printed = await run(project, installed, "get", "--url", server.url, "lattice").finally(server.stop);
  expect(printed.trim()).toBe("a grid");
});
