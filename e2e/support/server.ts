import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { binaryPath, root } from "../../scripts/paths.js";

export { root };
export const binary = process.env.UNASKED_BIN ?? binaryPath("debug");
// A sync that forgets --from must fail in the tests, and never reach the public service.
process.env.UNASKED_SYNC_FROM = "no-address-in-tests";

/** A new empty folder, which the next test run removes. */
export function scratchFolder(): string {
  const parent = join(root, "test-results", "scratch");
  mkdirSync(parent, { recursive: true });
  return mkdtempSync(join(parent, "t-"));
}

/** Runs the binary and gives its standard output. Rejects unless it exits with 0. */
export async function unasked(...args: string[]): Promise<string> {
  return (await promisify(execFile)(binary, args, { maxBuffer: 1 << 28 })).stdout;
}

export interface DatasetSpec {
  kind: "passwords" | "table" | "files" | "array" | "credentials" | "set" | "ranges" | "search";
  name: string;
  /** An existing file or folder, or the contents of a file to write. */
  input: { path: string } | { file: string; contents: string | Uint8Array };
  flags?: string[];
  /** Where to put it. Building there again makes a new version. */
  folder?: string;
}

/** Builds a dataset with the real binary, and gives its path. */
export async function buildDataset({ kind, name, input, flags = [], folder }: DatasetSpec): Promise<string> {
  const source = "path" in input ? input.path : join(scratchFolder(), input.file);
  if ("contents" in input) writeFileSync(source, input.contents);
  const out = join(folder ?? scratchFolder(), name);
  await unasked("build", kind, source, "--out", out, ...flags);
  return out;
}

export interface Server {
  /** With no slash at the end. */
  url: string;
  stop(): Promise<void>;
}

/** Serves datasets with the real binary, and resolves when it is ready. */
export async function startServer(datasets: string[], flags: string[] = [], program = binary): Promise<Server> {
  const server = await startListening(["serve", ...datasets, ...flags], program);
  while (!(await fetch(`${server.url}/readyz`)).ok) await new Promise((resolve) => setTimeout(resolve, 20));
  return server;
}

/** Starts a command that listens, on a free loopback port. */
export async function startListening(args: string[], program = binary): Promise<Server> {
  const child = spawn(program, [...args, "--listen", "127.0.0.1:0"]);
  const kill = () => child.kill("SIGKILL");
  process.once("exit", kill);
  const closed = once(child, "close").finally(() => process.off("exit", kill));
  let output = "";
  const url = await new Promise<string>((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (chunk) => {
        output = (output + chunk).slice(-10_000);
        const address = /Listening on (\S+)\n/.exec(output)?.[1];
        if (address) resolve(address);
      });
    }
    closed.then(() => reject(new Error(`unasked ${args[0]} stopped:\n${output}`)), reject);
  });
  return {
    url,
    async stop() {
      kill();
      await closed;
    },
  };
}
