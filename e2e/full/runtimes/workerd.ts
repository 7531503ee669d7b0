// Bundles a Worker with Wrangler, as a deployment would, and serves the result with Cloudflare's runtime.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { Readable } from "node:stream";
import type { Server } from "../../support/server.js";
import { runWith } from "../outside.js";
import { installed } from "./project.js";

/** The earliest date at which `fetch` takes `cache: "no-store"`. The manual gives it. */
export const OLDEST_DATE = "2024-11-11";

/** Gives the folder of files to upload. Whatever Wrangler might still send goes to `sink`, a server of the test. */
export async function bundleWorker(project: string, entry: string, sink: string, settings = {}): Promise<string> {
  const out = mkdtempSync(join(project, "upload-"));
  const env = {
    // The banner is what checks for updates.
    WRANGLER_HIDE_BANNER: "true",
    WRANGLER_SEND_METRICS: "false",
    WRANGLER_SEND_ERROR_REPORTS: "false",
    CLOUDFLARE_API_BASE_URL: sink,
    npm_config_registry: sink,
    XDG_CONFIG_HOME: project,
    ...settings,
  };
  const flags = ["--dry-run", "--name", "test", "--compatibility-date", OLDEST_DATE, "--outdir", out];
  await runWith(env, project, process.execPath, installed("wrangler/bin/wrangler.js"), "deploy", entry, ...flags);
  return out;
}

export const uploadedFiles = (folder: string) => readdirSync(folder).filter((file) => /\.(js|wasm)$/.test(file));

export async function serveWorker(folder: string, date: string): Promise<Server> {
  const embed = (extension: string, type: string) =>
    uploadedFiles(folder)
      .filter((file) => file.endsWith(extension))
      .map((file) => `(name = "${file}", ${type} = embed "${file}")`);
  const worker = `(
    modules = [${[...embed(".js", "esModule"), ...embed(".wasm", "wasm")]}],
    compatibilityDate = "${date}",
    globalOutbound = "loopback")`;
  writeFileSync(
    join(folder, "config.capnp"),
    `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (
      services = [(name = "main", worker = ${worker}), (name = "loopback", network = (allow = ["local"]))],
      sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")]);`,
  );
  const program: string = createRequire(import.meta.url)("workerd").default;
  const child = spawn(program, ["serve", "config.capnp", "--control-fd=3"], {
    cwd: folder,
    stdio: ["ignore", "inherit", "inherit", "pipe"],
  });
  const closed = once(child, "close");
  const failed = closed.then(() => Promise.reject(new Error("workerd stopped before it listened")));
  const [message] = await Promise.race([once(child.stdio[3] as Readable, "data"), failed]);
  return {
    url: `http://127.0.0.1:${JSON.parse(message).port}`,
    async stop() {
      child.kill("SIGKILL");
      await closed;
    },
  };
}
