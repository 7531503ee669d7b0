// The packed SDK, installed outside the checkout, in each kind of project and with no settings.
import { spawn } from "node:child_process";
import { once as emitted } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, type Page, test } from "@playwright/test";
import workspace from "../../package.json" with { type: "json" };
import { root, type Server, startServer } from "../support/server.js";
import { EXPECTED, env, newProject, projectDatasets, run } from "./outside.js";
import tools from "./package.json" with { type: "json" };

let project: string;
let tarball: string;
let server: Server;

const npx = (...args: string[]) => run(project, "npx", "--no", "--", ...args);

test.beforeAll(async () => {
  test.setTimeout(600_000);
  project = newProject();
  tarball = join(project, (await run(join(root, "web/sdk"), "npm", "pack", "--pack-destination", project)).trim());
  const versions: Record<string, string> = { ...tools.devDependencies, vite: workspace.devDependencies.vite };
  const bundlers = ["vite", "webpack", "webpack-cli", "next", "react", "react-dom"];
  const wanted = bundlers.map((name) => `${name}@${versions[name]}`);
  await run(project, "npm", "install", "--prefer-offline", "--no-audit", tarball, ...wanted);
  server = await startServer(await projectDatasets(), ["--web", project, "--web-policy", "off"]);
});
test.afterAll(() => server?.stop());

async function expectLookups(page: Page, address: string) {
  await page.goto(`${address}?url=${server.url}`);
  await expect(page.locator("output")).toHaveText(EXPECTED);
  expect(await page.evaluate(() => typeof customElements.get("unasked-password"))).toBe("function");
}

/** Starts one of the project's servers, and opens the address that it prints. */
async function expectLookupsFrom(page: Page, program: string, ...args: string[]) {
  const child = spawn(join(project, "node_modules/.bin", program), args, { cwd: project, env });
  const closed = emitted(child, "close");
  try {
    let output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
    const address = /http:\/\/127\.0\.0\.1:\d+(?=\D)/;
    await expect.poll(() => output).toMatch(address);
    await expectLookups(page, address.exec(output)?.[0] as string);
  } finally {
    child.kill();
    await closed;
  }
}

test("publint and are-the-types-wrong find nothing", async () => {
  const check = (...args: string[]) => run(import.meta.dirname, "npx", "--no", "--", ...args);
  expect(await check("publint", "--strict", tarball)).toContain("All good");
  expect(await check("attw", "--profile", "esm-only", "--format", "ascii", tarball)).toContain("unasked/testing");
});

test("the package has its licences, and its WebAssembly no path of this machine", () => {
  const read = (file: string) => readFileSync(join(project, "node_modules/unasked/dist", file), "latin1");
  expect(read("LICENSE-MIT")).toContain("Permission");
  for (const path of [root, ".cargo/registry", ".rustup"]) expect(read("wasm/group.wasm").includes(path)).toBe(false);
});

test("Node", async () => {
  expect((await run(project, process.execPath, "node.js", server.url)).trim()).toBe(EXPECTED);
});

test("a plain script", ({ page }) => expectLookups(page, `${server.url}/plain.html`));

test("Vite's dev server", ({ page }) => expectLookupsFrom(page, "vite", "--host", "127.0.0.1", "--port", "0"));

test("Vite's build", async ({ page }) => {
  await npx("vite", "build");
  await expectLookupsFrom(page, "vite", "preview", "--host", "127.0.0.1", "--port", "0");
});

test("webpack", async ({ page }) => {
  await npx("webpack", "--mode", "production");
  await expectLookups(page, `${server.url}/webpack.html`);
});

test("Next.js, on the server and in the browser", async ({ page }) => {
  await npx("next", "build");
  await expectLookupsFrom(page, "next", "start", "--hostname", "127.0.0.1", "--port", "0");
  await expect(page.locator("p").first()).toHaveText(EXPECTED);
});
