// Several servers that follow SeaweedFS, behind Traefik, under lookups from the SDK.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createClient } from "unasked";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { hashLines } from "../support/data.js";
import { buildDataset, type Server, scratchFolder, startListening, startServer, unasked } from "../support/server.js";
import { daemon, flags, freePorts, run, until } from "./programs.js";

const PUBLISHED = "s3://lookups/passwords";
const folder = scratchFolder();
const signKey = ["--sign-key", join(folder, "publisher.key")];
const stops: (() => Promise<unknown>)[] = [];
let stopStore: () => Promise<unknown>;
let dataset: string;
let publisherKey: string;

async function startStore(): Promise<void> {
  const [master, masterRpc, volume, volumeRpc, filer, filerRpc, s3, s3Rpc] = await freePorts(8);
  const credentials = [{ accessKey: "test", secretKey: "test-secret" }];
  const identities = [{ name: "test", credentials, actions: ["Admin", "Read", "Write", "List"] }];
  writeFileSync(join(folder, "s3.json"), JSON.stringify({ identities }));
  const settings = {
    dir: folder,
    ip: "127.0.0.1",
    "ip.bind": "127.0.0.1",
    "master.port": master,
    "master.port.grpc": masterRpc,
    "master.telemetry": false,
    "master.volumeSizeLimitMB": 256,
    "volume.port": volume,
    "volume.port.grpc": volumeRpc,
    "volume.max": 20,
    "filer.port": filer,
    "filer.port.grpc": filerRpc,
    s3: true,
    "s3.port": s3,
    "s3.port.grpc": s3Rpc,
    "s3.port.iceberg": 0,
    "s3.config": join(folder, "s3.json"),
  };
  stopStore = daemon(folder, "weed", ["server", ...flags(settings, "-")]);
  // With only these settings, the S3 library never looks for another address or a machine's role.
  for (const name of Object.keys(process.env)) if (name.startsWith("AWS_")) delete process.env[name];
  Object.assign(process.env, {
    AWS_ENDPOINT: `http://127.0.0.1:${s3}`,
    AWS_ALLOW_HTTP: "true",
    AWS_REGION: "us-east-1",
    AWS_ACCESS_KEY_ID: "test",
    AWS_SECRET_ACCESS_KEY: "test-secret",
  });
  const signed = ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", "test:test-secret"];
  const emptyBody = "x-amz-content-sha256: UNSIGNED-PAYLOAD";
  const create = ["--fail", "-X", "PUT", "-H", emptyBody, `${process.env.AWS_ENDPOINT}/lookups`];
  await until("the bucket is made", () => run("curl", ...signed, ...create));
}

async function balance(servers: Server[]): Promise<string> {
  const [[port], own] = [await freePorts(1), scratchFolder()];
  const healthCheck = { path: "/readyz", interval: "500ms", timeout: "400ms" };
  const http = {
    routers: { all: { rule: "PathPrefix(`/`)", service: "all" } },
    services: { all: { loadBalancer: { servers: servers.map(({ url }) => ({ url })), healthCheck } } },
  };
  writeFileSync(join(own, "routes.yml"), JSON.stringify({ http }));
  const settings = {
    "entrypoints.web.address": `127.0.0.1:${port}`,
    "providers.file.filename": join(own, "routes.yml"),
    "global.checknewversion": false,
    "global.sendanonymoususage": false,
  };
  stops.push(daemon(own, "traefik", flags(settings)));
  await until("Traefik is up", async () => (await fetch(`http://127.0.0.1:${port}/readyz`)).ok);
  return `http://127.0.0.1:${port}`;
}

async function replica(...more: string[]): Promise<Server> {
  const settings = ["--cache-folder", scratchFolder(), "--reload-interval", "100ms", "--threads", "1"];
  const server = await startServer([PUBLISHED], [...settings, ...more]);
  stops.push(server.stop);
  return server;
}

const info = async () => JSON.parse(await unasked("info", dataset, "--json"));
const many = (count: number, name: string) =>
  Object.fromEntries(Array.from({ length: count }, (_, at) => [`${name}${at}`, at + 1]));

let swaps = 0;

/**
 * Publishes a new version, in which `swaps` counts itself. One in ten has another shape: more would
 * use up the restarts that a client allows itself.
 */
async function swap(followers: Server[]): Promise<void> {
  const changes = join(folder, "changes.txt");
  writeFileSync(changes, hashLines({ swaps: ++swaps, ...(swaps % 10 === 5 && many(4000, `${swaps}-`)) }));
  await unasked("update", dataset, "--add", changes, ...signKey);
  await unasked("publish", dataset, PUBLISHED);
  const { version } = await info();
  const isOnIt = async ({ url }: Server) => (await createClient({ url }).info())[0]?.version === version;
  await until("all follow", async () => (await Promise.all(followers.map(isOnIt))).every(Boolean));
}

/** Checks hits and misses until it is stopped, and then gives how many it made. Any failure rejects. */
function load(url: string): () => Promise<number> {
  let [running, checks] = [true, 0];
  const loops = [0, 1, 2].map(async () => {
    const client = createClient({ url, publisherKey });
    while (running) {
      const at = (checks++ * 7919) % 40_000;
      expect((await client.checkPassword(`p${at}`)).count).toBe(at < 20_000 ? at + 1 : null);
    }
  });
  const all = Promise.all(loops);
  all.catch(() => {});
  return () => {
    running = false;
    return all.then(() => checks);
  };
}

beforeAll(async () => {
  await startStore();
  const input = { file: "hashes.txt", contents: hashLines(many(20_000, "p")) };
  dataset = await buildDataset({
    kind: "passwords",
    name: "source",
    input,
    flags: [...signKey, "--optimize", "bytes"],
  });
  publisherKey = (await info()).publisher_key;
  await until("the store takes files", () => unasked("publish", dataset, PUBLISHED));
});
afterEach(() => Promise.all(stops.splice(0).map((stop) => stop())));
afterAll(() => stopStore?.());

test("20 version swaps and a killed replica fail no lookup", async () => {
  const replicas = await Promise.all([replica(), replica(), replica()]);
  const url = await balance(replicas);
  const stop = load(url);
  for (let round = 1; round <= 20; round++) {
    if (round === 8) await replicas.pop()?.stop();
    await swap(replicas);
  }
  const checks = await stop();
  console.log(`${checks} lookups, all right`);
  expect(checks).toBeGreaterThan(100);
  expect((await createClient({ url, publisherKey }).checkPassword("swaps")).count).toBe(swaps);
});

test("shards follow too, and a missing one gives an error", async () => {
  const [first, second] = await Promise.all([replica("--shard", "0/2"), replica("--shard", "1/2")]);
  const gateway = await startListening(["gateway", first.url, second.url, "--reload-interval", "100ms"]);
  stops.push(gateway.stop);
  const url = await balance([gateway]);
  const stop = load(url);
  for (let round = 1; round <= 5; round++) await swap([gateway]);
  expect(await stop()).toBeGreaterThan(20);

  // A table this small has one block, which the first shard holds.
  await first.stop();
  await until("the gateway is not ready", async () => (await fetch(`${gateway.url}/readyz`)).status === 503);
  await expect(createClient({ url }).checkPassword("p1")).rejects.toMatchObject({ status: 503 });
});

test("a replica goes on when the store is gone", async () => {
  const { url } = await replica();
  await stopStore();
  await expect(unasked("publish", dataset, PUBLISHED)).rejects.toThrow("cannot publish");
  expect((await createClient({ url, publisherKey }).checkPassword("p41")).count).toBe(42);
});
