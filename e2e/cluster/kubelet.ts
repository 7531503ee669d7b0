// Stands in for a kubelet. It runs a pod's container as a plain process, with its volumes in folders and its ports on
// loopback. That tests the chart's arguments, variables, mounts and probes, and nothing of a container's isolation.
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { promisify } from "node:util";
import { binary, scratchFolder } from "../support/server.js";
import { daemon, freePorts } from "./programs.js";
import type { PodSpec, Probe, Volume } from "./resources.js";

export interface Pod {
  /** Of the port `http`, as `127.0.0.1:PORT`. */
  address: string;
  /** The status that each probe gets, or 0 for no reply. */
  probes(): Promise<{ startup: number; liveness: number; readiness: number }>;
  log(): string;
}

/** The image's `WORKDIR`. */
const WORKING_FOLDER = "/data";

export class Kubelet {
  /** The address to use for each Service, by its name. */
  readonly services = new Map<string, string>();
  readonly #secrets = new Map<string, Record<string, string | Buffer>>();
  readonly #claims = new Map<string, string>();
  readonly #mountedSecrets: { volume: Volume; folder: string }[] = [];
  readonly #stops: (() => Promise<unknown>)[] = [];

  /** Makes or changes a Secret. Pods that have mounted it see the change. */
  setSecret(name: string, entries: Record<string, string | Buffer>): void {
    this.#secrets.set(name, entries);
    for (const { volume, folder } of this.#mountedSecrets) {
      if (volume.secret?.secretName === name) this.#project(volume.secret, folder);
    }
  }

  /** The folder behind a PersistentVolumeClaim. */
  claim(name: string): string {
    if (!this.#claims.has(name)) this.#claims.set(name, scratchFolder());
    return this.#claims.get(name) as string;
  }

  async start(spec: PodSpec): Promise<Pod> {
    const [container] = spec.containers;
    const free = await freePorts(container.ports.length);
    const addresses = new Map(container.ports.map(({ name }, at) => [name, `127.0.0.1:${free[at]}`]));
    const { args, env, cwd } = this.#prepare(spec);
    for (const variable of ["UNASKED_LISTEN", "UNASKED_ADMIN_LISTEN"]) {
      const port = container.ports.find(({ containerPort }) => env[variable] === `0.0.0.0:${containerPort}`);
      if (!port) throw new Error(`${variable} is ${env[variable]}, which is not a port of the container`);
      env[variable] = addresses.get(port.name);
    }
    this.#stops.push(daemon(cwd, "unasked", args, env));
    const ask = ({ httpGet: { port, path } }: Probe) =>
      fetch(`http://${addresses.get(port)}${path}`).then(
        ({ status }) => status,
        () => 0,
      );
    return {
      address: addresses.get("http") as string,
      probes: async () => ({
        startup: await ask(container.startupProbe),
        liveness: await ask(container.livenessProbe),
        readiness: await ask(container.readinessProbe),
      }),
      log: () => readFileSync(join(cwd, "unasked.log"), "utf8"),
    };
  }

  /** Runs a job's pod to its end. */
  async complete(spec: PodSpec): Promise<void> {
    const [program = "unasked", ...first] = spec.containers[0].command ?? [];
    const { args, env, cwd } = this.#prepare(spec);
    await promisify(execFile)(program, [...first, ...args], { env, cwd });
  }

  stop(): Promise<unknown> {
    return Promise.all(this.#stops.splice(0).map((stop) => stop()));
  }

  #prepare({ containers: [container], volumes = [] }: PodSpec) {
    const folders = new Map(volumes.map((volume) => [volume.name, this.#folderOf(volume)]));
    const mounts = new Map(container.volumeMounts?.map(({ name, mountPath }) => [mountPath, folders.get(name)]));
    const local = (text: string) =>
      text
        .replace(/(?<=^|\s|file:\/\/)\/[\w-]+/g, (top) => mounts.get(top) ?? top)
        .replace(/\b(https?|s3):\/\/([^\s/]+)/g, (url, scheme, host) => {
          if (scheme === "s3" || !this.services.has(host)) throw new Error(`${url} is not a server of the test`);
          return `${scheme}://${this.services.get(host)}`;
        });
    const image = scratchFolder();
    symlinkSync(resolve(binary), join(image, "unasked"));
    const env: NodeJS.ProcessEnv = {
      PATH: image + delimiter + process.env.PATH,
      UNASKED_SYNC_FROM: process.env.UNASKED_SYNC_FROM,
    };
    for (const { name, value = "", valueFrom } of container.env) {
      const from = valueFrom?.secretKeyRef;
      env[name] = from ? String(this.#entry(from.name, from.key)) : local(value);
    }
    return { args: container.args.map(local), env, cwd: mounts.get(WORKING_FOLDER) ?? scratchFolder() };
  }

  #folderOf(volume: Volume): string {
    if (volume.persistentVolumeClaim) return this.claim(volume.persistentVolumeClaim.claimName);
    const folder = scratchFolder();
    if (volume.secret) {
      this.#project(volume.secret, folder);
      this.#mountedSecrets.push({ volume, folder });
    }
    return folder;
  }

  /** As Kubernetes does it: each file is a link through `..data`, and an update replaces only that one link. */
  #project({ secretName, items, defaultMode: mode }: NonNullable<Volume["secret"]>, folder: string): void {
    const secret = this.#secrets.get(secretName);
    if (!secret) throw new Error(`there is no Secret ${secretName}`);
    const files = items ?? Object.keys(secret).map((key) => ({ key, path: key }));
    const version = `..${process.hrtime.bigint()}`;
    mkdirSync(join(folder, version));
    for (const { key, path } of files)
      writeFileSync(join(folder, version, path), this.#entry(secretName, key), { mode });
    symlinkSync(version, join(folder, "..next"));
    renameSync(join(folder, "..next"), join(folder, "..data"));
    for (const { path } of files) {
      if (!existsSync(join(folder, path))) symlinkSync(join("..data", path), join(folder, path));
    }
  }

  #entry(secret: string, key: string): string | Buffer {
    const entry = this.#secrets.get(secret)?.[key];
    if (entry === undefined) throw new Error(`the Secret ${secret} has no entry ${key}`);
    return entry;
  }
}
