// The chart's pods, run as plain processes from what a real API server holds.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "unasked";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { credentials } from "../support/data.js";
import { buildDataset, unasked } from "../support/server.js";
import { ApiServer } from "./api-server.js";
import { type Certificate, fetchTrusting, makeCertificate } from "./https.js";
import { Kubelet, type Pod } from "./kubelet.js";
import { until } from "./programs.js";
import { podOf } from "./resources.js";

const api = new ApiServer();
const kubelet = new Kubelet();
beforeAll(() => api.start());
afterEach(() => kubelet.stop());
afterAll(() => api.stop());

/** The values for a dataset that is published on a shared disk. */
const onDisk = (dataset: string) => ({
  image: "unasked:test",
  datasets: [`file:///store/${dataset}`],
  volumes: [{ name: "store", persistentVolumeClaim: { claimName: "store" } }],
  volumeMounts: [{ name: "store", mountPath: "/store" }],
});

function setTlsSecret(name: string, { cert, key }: Certificate): void {
  const chain = readFileSync(cert);
  kubelet.setSecret(name, { "tls.crt": chain, "tls.key": readFileSync(key), "ca.crt": chain });
}

async function untilProbe(probe: "startup" | "readiness", pods: Pod[]): Promise<void> {
  for (const pod of pods) {
    await until(`the ${probe} probe passes`, async () => (await pod.probes())[probe] === 200).catch(() =>
      expect.fail(`the ${probe} probe never passed:\n${pod.log()}`),
    );
  }
}

async function expectWaiting(pods: Pod[]): Promise<void> {
  await untilProbe("startup", pods);
  // Long enough for a pod to have looked for its data, and to have given up.
  await sleep(3000);
  for (const pod of pods)
    expect(await pod.probes(), pod.log()).toEqual({ startup: 200, liveness: 200, readiness: 503 });
}

test("a replica waits for its dataset, and gives each client behind a proxy its own allowance", async () => {
  const { items } = await api.install("whole", {
    ...onDisk("credentials"),
    keySecret: "keys",
    trustedProxies: ["127.0.0.1"],
    env: { UNASKED_KEY_CACHE: 1073741824, UNASKED_OPRF_RATE_LIMIT: "1/day" },
    ingress: { enabled: true, host: "lookup.example.org" },
  });
  const dataset = await buildDataset(credentials("credentials", ["--slow-hash-memory=8KiB"]));
  kubelet.setSecret("keys", { "credentials.oprf-key": readFileSync(`${dataset}.oprf-key`) });
  const pod = await kubelet.start(podOf(items, "whole-server"));
  await expectWaiting([pod]);

  await unasked("publish", dataset, `file://${kubelet.claim("store")}/credentials`);
  await untilProbe("readiness", [pod]);
  const checkFrom = (address: string) =>
    createClient({
      url: `http://${pod.address}`,
      headers: { "x-forwarded-for": address },
      worker: false,
    }).checkCredential("alice@example.org", "hunter2");
  expect(await checkFrom("192.0.2.1")).toEqual({ breached: true });
  await expect(checkFrom("192.0.2.1")).rejects.toMatchObject({ code: "rate-limited" });
  expect(await checkFrom("192.0.2.2")).toEqual({ breached: true });
});

test("shards and their gateway wait for the first refresh, and follow their Secrets", async () => {
  const script =
    "unasked build passwords /store/list.txt --out passwords\nunasked publish passwords file:///store/passwords";
  const { items } = await api.install("split", {
    ...onDisk("passwords"),
    shards: 2,
    tokenSecret: "client-tokens",
    tlsSecret: "public-tls",
    shardTokenSecret: "shard-tokens",
    shardTlsSecret: "shard-tls",
    // The gateway gives up on its shards after this time, unless it is told to wait.
    gateway: { env: { UNASKED_SHARD_TIMEOUT: "2s" } },
    refresh: { enabled: true, script },
  });
  const [first, renewed, ofShards] = [await makeCertificate(), await makeCertificate(), await makeCertificate()];
  setTlsSecret("public-tls", first);
  setTlsSecret("shard-tls", ofShards);
  kubelet.setSecret("client-tokens", { tokens: "old-token\n" });
  kubelet.setSecret("shard-tokens", { token: "gateway-token\n", tokens: "gateway-token\n" });
  const shards: Pod[] = [];
  for (const name of ["split-shard-0", "split-shard-1"]) {
    const shard = await kubelet.start(podOf(items, name));
    kubelet.services.set(name, shard.address);
    shards.push(shard);
  }
  const gateway = await kubelet.start(podOf(items, "split-gateway"));
  await expectWaiting([...shards, gateway]);

  const list = Array.from({ length: 50_000 }, (_, at) => `password-${at}\n`);
  writeFileSync(join(kubelet.claim("store"), "list.txt"), list.join(""));
  await kubelet.complete(podOf(items, "split-refresh"));
  await untilProbe("readiness", [...shards, gateway]);
  const check = ({ address }: Pod, certificate: Certificate, token: string) => {
    const access = { fetch: fetchTrusting(certificate), headers: { authorization: `Bearer ${token}` } };
    return createClient({ url: `https://${address}`, ...access, worker: false }).checkPassword("password-41");
  };
  expect(await check(gateway, first, "old-token")).toMatchObject({ breached: true, rank: 42 });
  for (const shard of shards) {
    await expect(check(shard, ofShards, "old-token")).rejects.toMatchObject({ code: "unauthorized" });
  }

  setTlsSecret("public-tls", renewed);
  kubelet.setSecret("client-tokens", { tokens: "new-token\n" });
  await until("the gateway has read both Secrets again", () => check(gateway, renewed, "new-token"));
  await expect(check(gateway, renewed, "old-token")).rejects.toMatchObject({ code: "unauthorized" });
});
