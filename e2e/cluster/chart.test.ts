// What the Helm chart makes of its values, as a real API server holds it. chart-pods.test.ts runs the pods.
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { root, scratchFolder, unasked } from "../support/server.js";
import { ApiServer } from "./api-server.js";
import { run } from "./programs.js";
import { containerOf, envOf, find, names, podOf, type Resource } from "./resources.js";

const api = new ApiServer();
beforeAll(() => api.start());
afterAll(() => api.stop());

const LEAST = { image: "unasked:test", datasets: ["s3://lookups/passwords"] };
const INGRESS = { enabled: true, host: "lookup.example.org" };

const install = async (name: string, values: object) => (await api.install(name, { ...LEAST, ...values })).items;

/** The binary would ignore a variable that it does not know. */
async function expectKnownVariables(items: Resource[]): Promise<void> {
  for (const deployment of names(items, "Deployment")) {
    const { args, env } = containerOf(items, deployment);
    const help = await unasked(...args, "--help");
    // The help leaves out the `=` where a variable's value is secret.
    for (const { name } of env) expect(help).toMatch(new RegExp(`\\[env: ${name}[=\\]]`));
  }
}

describe("replicas", () => {
  let items: Resource[];
  let notes: string;
  beforeAll(async () => {
    // As YAML, since that is what turns `off` into false.
    const values = `
      image: unasked:test
      datasets: [s3://lookups/passwords]
      storageSecret: s3
      keySecret: 2026
      env:
        UNASKED_KEY_CACHE: 1073741824
        UNASKED_QUEUE: 64
        UNASKED_OPRF_RATE_LIMIT: off
        UNASKED_ALLOW_ORIGIN: [https://example.org, "https://*.example.org"]
        UNASKED_THREADS: { resourceFieldRef: { resource: requests.cpu } }
        UNASKED_LOG_FORMAT: text
      servers: { autoscaling: { enabled: true }, cacheSize: 45000000000 }
      service: { type: LoadBalancer, annotations: { example.org/idle-seconds: 1200000 } }
      refresh:
        enabled: true
        signKeySecret: signing
        script: unasked update x --add "$1"
        volumeSize: 200000000000
        env: { UNASKED_COMPARE: size }`;
    ({ items, notes } = await api.install("whole", values));
  });

  test("have an autoscaler and a refresh", async () => {
    expect(names(items, "Deployment")).toEqual(["whole-server"]);
    expect(containerOf(items, "whole-server").args).toEqual(["serve", "s3://lookups/passwords"]);
    expect(names(items, "HorizontalPodAutoscaler")).toEqual(["whole-server"]);
    expect(containerOf(items, "whole-refresh").args).toEqual(['unasked update x --add "$1"']);
    expect(notes).toContain("--from cronjob/whole-refresh");
    await expectKnownVariables(items);
  });

  test("get their variables as a person would type them", () => {
    expect(envOf(items, "whole-server")).toMatchObject({
      UNASKED_KEY_CACHE: "1073741824",
      UNASKED_QUEUE: "64",
      UNASKED_OPRF_RATE_LIMIT: "off",
      UNASKED_ALLOW_ORIGIN: "https://example.org,https://*.example.org",
      UNASKED_THREADS: { resourceFieldRef: { resource: "requests.cpu" } },
      UNASKED_LOG_FORMAT: "text",
    });
    expect(envOf(items, "whole-refresh")).toEqual({
      TMPDIR: "/data",
      UNASKED_COMPARE: "size",
      UNASKED_KEY_FOLDER: "/keys",
      UNASKED_SIGN_KEY: "/signing/key",
    });
  });

  test("request the disk that they use", () => {
    const requests = { cpu: "1", memory: "2Gi", "ephemeral-storage": "45G" };
    expect(containerOf(items, "whole-server").resources).toEqual({ requests });
    expect(containerOf(items, "whole-refresh").resources.requests).toHaveProperty("ephemeral-storage", "64Mi");
    expect(find(items, "PersistentVolumeClaim", "whole-refresh")).toHaveProperty(
      "spec.resources.requests.storage",
      "200G",
    );
  });

  test("see their clients' addresses through a LoadBalancer, and warn of a proxy", () => {
    expect(find(items, "Service", "whole")).toMatchObject({
      metadata: { annotations: { "example.org/idle-seconds": "1200000" } },
      spec: { externalTrafficPolicy: "Local" },
    });
    expect(notes).toContain("trustedProxies");
  });

  test("do not keep a node from being drained while they wait", () => {
    const budget = find(items, "PodDisruptionBudget", "whole-server");
    expect(budget).toHaveProperty("spec.unhealthyPodEvictionPolicy", "AlwaysAllow");
  });
});

describe("shards behind a gateway and an Ingress", () => {
  let items: Resource[];
  let notes: string;
  beforeAll(async () => {
    ({ items, notes } = await api.install("split", {
      ...LEAST,
      shards: 2,
      tokenSecret: "client-tokens",
      tlsSecret: "public-tls",
      shardTokenSecret: "shard-tokens",
      shardTlsSecret: "shard-tls",
      trustedProxies: ["10.244.0.0/16", "fd00::/8"],
      limitBy: "header:X-User",
      env: { UNASKED_LOG_LEVEL: "debug", UNASKED_QUEUE: 64, UNASKED_RATE_LIMIT: "600/minute" },
      servers: {
        startupSeconds: 7200,
        env: { UNASKED_QUEUE: 8 },
        resources: { limits: { "ephemeral-storage": "9Gi" } },
      },
      gateway: { autoscaling: { enabled: true }, env: { UNASKED_SHARD_TIMEOUT: "5s" } },
      ingress: { ...INGRESS, className: "nginx", tlsSecret: "host-tls" },
    }));
  });

  test("each have a Service, by which the gateway finds them", async () => {
    expect(names(items, "Deployment").map((name) => containerOf(items, name).args.join(" "))).toEqual([
      "gateway https://split-shard-0 https://split-shard-1",
      "serve s3://lookups/passwords --shard=0/2",
      "serve s3://lookups/passwords --shard=1/2",
    ]);
    expect(names(items, "Service")).toEqual(["split", "split-shard-0", "split-shard-1"]);
    expect(find(items, "Service", "split-shard-1").spec.ports).toMatchObject([{ port: 443 }]);
    await expectKnownVariables(items);
  });

  test("have less time to start than the gateway", () => {
    const deadline = (name: string) => find(items, "Deployment", name).spec.progressDeadlineSeconds;
    expect([deadline("split-shard-0"), deadline("split-gateway")]).toEqual([7800, 7860]);
  });

  test("get `env`, but for the limits on clients", () => {
    const [gateway, shard] = [envOf(items, "split-gateway"), envOf(items, "split-shard-1")];
    const forClients = {
      UNASKED_RATE_LIMIT: "600/minute",
      UNASKED_TRUSTED_PROXY: "10.244.0.0/16,fd00::/8",
      UNASKED_LIMIT_BY: "header:X-User",
    };
    expect(gateway).toMatchObject({ ...forClients, UNASKED_QUEUE: "64", UNASKED_SHARD_TIMEOUT: "5s" });
    expect(shard).toMatchObject({ UNASKED_LOG_LEVEL: "debug", UNASKED_QUEUE: "8" });
    for (const name of Object.keys(forClients)) expect(shard).not.toHaveProperty(name);
  });

  test("keep a limit on disk as their request", () => {
    expect(containerOf(items, "split-shard-0").resources.requests).not.toHaveProperty("ephemeral-storage");
    expect(containerOf(items, "split-gateway").resources.requests).toHaveProperty("ephemeral-storage", "64Mi");
  });

  test("share no private key with the gateway", () => {
    const mounted = (name: string) =>
      podOf(items, name).volumes?.flatMap(
        ({ secret }) => secret?.items?.map(({ key }) => `${secret.secretName}/${key}`) ?? [],
      );
    expect(mounted("split-gateway")).toEqual([
      "shard-tls/ca.crt",
      "client-tokens/tokens",
      "public-tls/tls.crt",
      "public-tls/tls.key",
    ]);
    expect(mounted("split-shard-0")).toEqual(["shard-tokens/tokens", "shard-tls/tls.crt", "shard-tls/tls.key"]);
  });

  test("are reached through the gateway alone", () => {
    const backend = { service: { name: "split", port: { name: "http" } } };
    expect(find(items, "Ingress", "split")).toMatchObject({
      metadata: {
        annotations: {
          "nginx.ingress.kubernetes.io/backend-protocol": "HTTPS",
          "nginx.ingress.kubernetes.io/proxy-body-size": "8m",
        },
      },
      spec: {
        ingressClassName: "nginx",
        tls: [{ hosts: [INGRESS.host], secretName: "host-tls" }],
        rules: [{ host: INGRESS.host, http: { paths: [{ backend }] } }],
      },
    });
    expect(notes).not.toContain("trustedProxies");
  });
});

test("a refresh with no script syncs Pwned Passwords", async () => {
  const sync = { from: "http://127.0.0.1:9", banned: ["road runner", 20262027, "ca$$h"], flags: ["--top", 50_000_000] };
  const { args } = containerOf(await install("synced", { refresh: { enabled: true, sync } }), "synced-refresh");
  expect(args[0]).toContain("unasked sync");
  // Kubernetes halves each pair of dollars.
  const given = [
    "passwords",
    "s3://lookups/passwords",
    "road runner\n20262027\nca$$$$h",
    "--max-shrink=1",
    "--banned=-",
  ];
  expect(args.slice(2)).toEqual([...given, `--from=${sync.from}`, "--top", "50000000"]);
});

describe("values for the first released chart", () => {
  const FIRST_RELEASE = "efa605f393dce72273e8d5f5933ce7c1fd5afe71";
  const folder = scratchFolder();
  beforeAll(async () => {
    const archive = join(scratchFolder(), "chart.tar");
    await run("git", "-C", root, "archive", "--output", archive, `${FIRST_RELEASE}:deploy/chart`);
    await run("tar", "-C", folder, "-xf", archive);
  });

  const common = `
      anchors: { pool: &pool { pool: lookups } }
      image: unasked:test
      imagePullSecrets: [{ name: registry }]
      datasets: [s3://lookups/passwords, s3://lookups/words]
      storageSecret: s3
      serviceAccountName: lookups
      env: { UNASKED_RATE_LIMIT: 600/minute, UNASKED_TRUSTED_PROXY: 10.0.0.0/8, UNASKED_QUEUE: 64 }
      servers: { replicas: "3", cacheSize: 1.5Gi, nodeSelector: *pool, tolerations: [{ operator: Exists }] }
      service: { type: NodePort, port: 8000 }
      refresh: { enabled: true, script: "true", storageSecret: writer, signKeySecret: signing }`;

  test.each([
    { name: "old-whole", more: "keySecret: keys", front: "old-whole-server" },
    { name: "old-split", more: 'shards: "2"', front: "old-split-gateway" },
  ])("upgrade $name in place", async ({ name, more, front }) => {
    const values = `${common}\n      ${more}`;
    const { items: before } = await api.install(name, values, folder);
    for (const after of [await api.upgrade(name), await api.upgrade(name, values)]) {
      expect(after.map(({ metadata }) => metadata.uid)).toEqual(before.map(({ metadata }) => metadata.uid));
      expect(find(after, "Service", name).spec).toEqual(find(before, "Service", name).spec);
      expect(envOf(after, front)).toHaveProperty("UNASKED_WAIT", "true");
      for (const owner of [...names(before, "Deployment"), `${name}-refresh`]) {
        const { containers, volumes, ...placement } = podOf(before, owner);
        const { env, startupProbe, volumeMounts = [], ...unchanged } = containers[0];
        expect(podOf(after, owner)).toMatchObject({ ...placement, containers: [unchanged] });
        expect(envOf(after, owner)).toMatchObject(envOf(before, owner));
        const mounted = containerOf(after, owner).volumeMounts ?? [];
        expect(mounted.map(({ mountPath }) => mountPath)).toEqual(volumeMounts.map(({ mountPath }) => mountPath));
      }
    }
  });
});

test.each<[object, string | RegExp]>([
  [{ image: "" }, "set image"],
  [{ datasets: [] }, "set datasets"],
  [{ datasets: "s3://lookups/passwords" }, /datasets.*array/],
  [{ shards: "two" }, /shards.*match/],
  [{ shards: 2, keySecret: "keys" }, "shards must be 1 with keySecret"],
  [{ shards: 2, tokenSecret: "tokens" }, "set shardTokenSecret"],
  [{ servers: { startupSeconds: "30m" } }, /servers.startupSeconds.*match/],
  [{ servers: { cacheSize: "20GB" } }, /servers.cacheSize.*match/],
  [{ env: [{ name: "UNASKED_QUEUE", value: "8" }] }, /env.*object/],
  [{ tokenSecrets: "tokens" }, "there is no setting tokenSecrets"],
  [{ gateway: { tlsSecret: "tls" } }, "there is no setting gateway.tlsSecret"],
  [{ trustedProxies: ["ingress-nginx"] }, /trustedProxies.*match/],
  [{ limitBy: "user" }, /limitBy.*match/],
  [{ limitBy: "token" }, "set tokenSecret"],
  [{ limitBy: "header:X-User" }, "set trustedProxies"],
  [{ ingress: INGRESS }, "all clients would share one allowance"],
  [{ ingress: { enabled: true }, trustedProxies: ["10.0.0.0/8"] }, "set ingress.host"],
  [{ ingress: { hosts: [] } }, /ingress.*hosts/],
  [{ volumes: [{ name: "data", emptyDir: {} }] }, "already has a volume named data"],
  [{ datasets: ["s3://lookups/words"], refresh: { enabled: true } }, "set refresh.sync.dataset"],
  [{ refresh: { enabled: true, sync: { banned: [false] } } }, /refresh.sync.banned.*string/],
])("%j is refused", async (values, message) => {
  await expect(api.render("refused", { ...LEAST, ...values })).rejects.toThrow(message);
});

test.each([{ env: { UNASKED_TRUSTED_PROXY: "10.0.0.0/8" } }, { limitBy: "token", tokenSecret: "tokens" }])(
  "%j also tells the clients behind an Ingress apart",
  async (values) => {
    expect(await api.render("apart", { ...LEAST, ingress: INGRESS, ...values })).toContain("kind: Ingress");
  },
);

test("the API server refuses what the chart passes on unread", async () => {
  const refresh = { enabled: true, script: "true", schedule: "often" };
  await expect(install("never", { refresh })).rejects.toThrow("spec.schedule");
});
