// deploy/unasked.service. No systemd runs, so its commands are run without their sandbox.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { createClient } from "unasked";
import { expect, onTestFinished, test } from "vitest";
import { passwordList } from "../support/data.js";
import { binary, buildDataset, root, scratchFolder } from "../support/server.js";
import { freePorts, run, until } from "./programs.js";

const data = scratchFolder();
const unit = readFileSync(join(root, "deploy/unasked.service"), "utf8")
  .replaceAll("/usr/local/bin/unasked", resolve(binary))
  .replaceAll("/srv/unasked/data", data)
  .replaceAll("/var/cache/unasked", scratchFolder());
const settings = (key: string) => [...unit.matchAll(new RegExp(`^${key}=(.*)$`, "gm"))].map(([, value = ""]) => value);
const words = (command = "") => command.split(" ") as [string, ...string[]];

test.runIf(process.platform === "linux")("systemd has nothing to say against the unit", () => {
  const file = join(scratchFolder(), "unasked.service");
  writeFileSync(file, unit);
  // A misspelt setting is only a warning, so the status would not show it.
  const { error, status, stderr } = spawnSync("systemd-analyze", ["verify", file], { encoding: "utf8" });
  const complaints = stderr?.split("\n").filter((line) => line.includes("unasked.service"));
  expect({ error, status, complaints }).toEqual({ error: undefined, status: 0, complaints: [] });
});

test("the service starts before its first dataset, and outlives a reload", async () => {
  const [listen, admin] = (await freePorts(2)).map((port) => `127.0.0.1:${port}`);
  const given = Object.fromEntries(settings("Environment").map((setting) => setting.split("=")));
  const [program, ...args] = words(settings("ExecStart")[0]);
  const env = { ...given, UNASKED_LISTEN: listen, UNASKED_ADMIN_LISTEN: admin };
  const service = spawn(program, args, { env, stdio: "ignore" });
  const closed = once(service, "close");
  onTestFinished(() => void service.kill("SIGKILL"));
  await until("the service listens", async () => (await fetch(`http://${admin}/healthz`)).ok);
  expect((await fetch(`http://${admin}/readyz`)).status).toBe(503);

  await buildDataset({ ...passwordList(), folder: data });
  await until("the service is ready", async () => (await fetch(`http://${admin}/readyz`)).ok);
  await run(...words(settings("ExecReload")[0]?.replace("$MAINPID", String(service.pid))));
  const client = createClient({ url: `http://${listen}`, worker: false });
  expect(await client.checkPassword("hunter2")).toMatchObject({ breached: true });

  service.kill("SIGTERM");
  expect(await closed).toEqual([0, null]);
});
