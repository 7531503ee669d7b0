// A real Kubernetes API server, and Helm to install the chart into it. Nothing else of a cluster runs.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { root, scratchFolder } from "../support/server.js";
import { daemon, flags, freePorts, run, until } from "./programs.js";
import type { Resource } from "./resources.js";

const CHART = join(root, "deploy/chart");
const KUBE_VERSION = "--kube-version=1.34.0";
const KINDS =
  "deployments,services,ingresses,poddisruptionbudgets,horizontalpodautoscalers,cronjobs,persistentvolumeclaims";

export class ApiServer {
  readonly #folder = scratchFolder();
  readonly #config = `--kubeconfig=${join(this.#folder, "kubeconfig")}`;
  readonly #stops: (() => Promise<unknown>)[] = [];

  async start(): Promise<void> {
    const [client, peer, api] = (await freePorts(3)).map((port) => `127.0.0.1:${port}`);
    const token = randomUUID();
    const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
    const key = this.#file("accounts.pem", String(privateKey.export({ type: "pkcs1", format: "pem" })));
    const etcd = {
      "listen-client-urls": `http://${client}`,
      "advertise-client-urls": `http://${client}`,
      "listen-peer-urls": `http://${peer}`,
    };
    const apiServer = {
      "etcd-servers": `http://${client}`,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "endpoint-reconciler-type": "none",
      "secure-port": api?.split(":")[1],
      "cert-dir": this.#folder,
      "token-auth-file": this.#file("tokens.csv", `${token},admin,admin,system:masters\n`),
      "service-cluster-ip-range": "10.96.0.0/16",
      "service-account-issuer": "test",
      "service-account-key-file": key,
      "service-account-signing-key-file": key,
    };
    this.#stops.push(
      daemon(this.#folder, "etcd", flags(etcd)),
      daemon(this.#folder, "kube-apiserver", flags(apiServer)),
    );
    const cluster = { server: `https://${api}`, "certificate-authority": join(this.#folder, "apiserver.crt") };
    this.#file("kubeconfig", {
      apiVersion: "v1",
      kind: "Config",
      clusters: [{ name: "test", cluster }],
      users: [{ name: "test", user: { token } }],
      contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
      "current-context": "test",
    });
    await until("the API server is up", () => this.#kubectl("get", "namespace", "default"));
  }

  stop(): Promise<unknown> {
    return Promise.all(this.#stops.map((stop) => stop()));
  }

  /** Gives the chart's output. Values that are text are taken as YAML. */
  render(name: string, values: string | object, chart = CHART): Promise<string> {
    return this.#helm("template", KUBE_VERSION, name, chart, this.#values(name, values));
  }

  /** Installs into a namespace that refuses privileged pods. Gives what the API server then holds, and Helm's notes. */
  async install(name: string, values: string | object, chart = CHART): Promise<{ items: Resource[]; notes: string }> {
    const rendered = this.#file(`${name}.yaml`, await this.render(name, values, chart));
    const given = this.#values(name, values);
    await this.#helm("lint", "--strict", KUBE_VERSION, chart, given);
    await this.#kubectl("create", "namespace", name);
    await this.#kubectl("label", "namespace", name, "pod-security.kubernetes.io/warn=restricted");
    const strictly = ["--dry-run=server", "--validate=strict", "--warnings-as-errors"];
    await this.#kubectl("apply", "--namespace", name, "--filename", rendered, ...strictly);
    const notes = await this.#helm("install", "--namespace", name, name, chart, given);
    return { items: await this.#list(name), notes };
  }

  /** Upgrades to today's chart. Without values, it keeps all of those before, the old chart's defaults among them. */
  async upgrade(name: string, values?: string | object): Promise<Resource[]> {
    await this.#helm(
      "upgrade",
      "--namespace",
      name,
      name,
      CHART,
      values ? this.#values(name, values) : "--reuse-values",
    );
    return this.#list(name);
  }

  async #list(namespace: string): Promise<Resource[]> {
    return JSON.parse(await this.#kubectl("get", KINDS, "--namespace", namespace, "--output", "json")).items;
  }

  #kubectl(...args: string[]): Promise<string> {
    return run("kubectl", this.#config, "--cache-dir", this.#folder, ...args);
  }

  #helm(...args: string[]): Promise<string> {
    return run("helm", this.#config, ...args);
  }

  #values(name: string, values: string | object): string {
    return `--values=${this.#file(`${name}-values.yaml`, values)}`;
  }

  #file(name: string, contents: string | object): string {
    const path = join(this.#folder, name);
    writeFileSync(path, typeof contents === "string" ? contents : JSON.stringify(contents), { mode: 0o600 });
    return path;
  }
}
