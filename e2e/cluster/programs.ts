// Other people's servers, each on loopback ports of its own.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { openSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

export async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

/** Starts a program that logs into `folder`, and gives the function that kills it. */
export function daemon(folder: string, program: string, args: string[], env = process.env): () => Promise<unknown> {
  const log = openSync(join(folder, `${basename(program)}.log`), "a");
  const child = spawn(program, args, { cwd: folder, env, stdio: ["ignore", log, log] });
  const [kill, closed] = [() => child.kill("SIGKILL"), once(child, "close")];
  process.once("exit", kill);
  return () => {
    process.off("exit", kill);
    kill();
    return closed;
  };
}

export async function run(program: string, ...args: string[]): Promise<string> {
  return (await promisify(execFile)(program, args, { maxBuffer: 1 << 26 })).stdout;
}

/** Tries until the attempt resolves to anything but `false`. */
export async function until(what: string, attempt: () => Promise<unknown>): Promise<void> {
  let cause: unknown;
  for (const end = Date.now() + 90_000; Date.now() < end; await sleep(100)) {
    try {
      if ((await attempt()) !== false) return;
    } catch (error) {
      cause = error;
    }
  }
  throw new Error(`gave up waiting until ${what}`, { cause });
}

export const flags = (values: Record<string, unknown>, dashes = "--") =>
  Object.entries(values).map(([name, value]) => `${dashes}${name}=${value}`);
