import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { buildDataset, root, scratchFolder, startServer } from "../../support/server.js";

test("`wasm-pack build client-wasm` gives a package that checks passwords", { timeout: 1_200_000 }, async () => {
  const input = { file: "list.txt", contents: "123456\nhunter2\n" };
  const server = await startServer([await buildDataset({ kind: "passwords", name: "passwords", input })]);
  onTestFinished(server.stop);

  const folder = scratchFolder();
  // It asks crates.io for its own latest version. As its proxy, our server refuses that.
  const env = {
    ...process.env,
    CARGO_NET_OFFLINE: "true",
    ALL_PROXY: server.url,
    HTTPS_PROXY: server.url,
    https_proxy: server.url,
    no_proxy: "",
  };
  const build = ["build", "client-wasm", "--mode", "no-install", "--out-dir", folder];
  execFileSync("wasm-pack", build, { cwd: root, env, stdio: "inherit" });
  const { main } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));

  // The package is made for bundlers, which import WebAssembly as Node does under this flag.
  const check = ["--experimental-wasm-modules", "--no-warnings", join(import.meta.dirname, "check.mjs")];
  const asked = [pathToFileURL(join(folder, main)).href, server.url, "hunter2", "hunter3"];
  expect(JSON.parse(execFileSync(process.execPath, [...check, ...asked], { encoding: "utf8" }))).toEqual([
    { breached: true, count: null, rank: 2 },
    { breached: false, count: null, rank: null },
  ]);
});
