import type { Call } from "./call.js";
import { UnaskedError } from "./errors.js";
import type { Bytes, Transport } from "./http.js";
import { SharedTask } from "./shared-task.js";
import type { DatasetInfo } from "./types.js";

const MANIFESTS_LIMIT = 4 << 20;
/** How long a downloaded table answers before its manifest is fetched again. No query would show that it is stale. */
const DOWNLOAD_LIFE_MS = 60_000;

/** Which dataset a call is for: the named one, or else the only one of these kinds. */
export interface Choice {
  name?: string;
  kinds: readonly string[];
}

export interface Manifest {
  info: DatasetInfo;
  /** These two are all that a lookup relies on. The rest is for people, and for choosing a dataset. */
  descriptor: Bytes;
  /** The publisher's statement, or no bytes. */
  statement: Bytes;
  /** Equal for two manifests that can share a session. */
  identity: string;
  fetchedAt: number;
}

/** The server's manifests. They are kept until the server says that they are out of date. */
export class Catalog {
  readonly #transport: Transport;
  readonly #named = new Map<string, SharedTask<Manifest>>();
  readonly #all = new SharedTask(async (call) => {
    const { datasets } = await this.#fetch("", call);
    if (!Array.isArray(datasets)) throw malformed();
    return datasets.map(parseManifest);
  });

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  /** Always asks the server. */
  list(call: Call): Promise<Manifest[]> {
    this.#all.forget();
    return this.#all.get(call);
  }

  async find(choice: Choice, call: Call): Promise<Manifest> {
    try {
      const get = () =>
        choice.name === undefined ? this.#only(choice, call) : this.#byName(choice.name, choice, call);
      const manifest = await get();
      if (manifest.info.engine !== "download" || Math.abs(Date.now() - manifest.fetchedAt) < DOWNLOAD_LIFE_MS)
        return manifest;
      this.forget(choice);
      return await get();
    } catch (error) {
      // The operator may be about to mend it.
      this.forget(choice);
      throw error;
    }
  }

  forget({ name }: Choice): void {
    (name === undefined ? this.#all : this.#named.get(name))?.forget();
  }

  async #byName(name: string, { kinds }: Choice, call: Call): Promise<Manifest> {
    const task =
      this.#named.get(name) ??
      new SharedTask(async (call) => parseManifest({ ...(await this.#fetch(datasetPath(name), call)), name }));
    this.#named.set(name, task);
    const manifest = await task.get(call);
    const { kind } = manifest.info;
    if (!kinds.includes(kind)) {
      throw new UnaskedError("invalid-input", `"${name}" is a ${kind} dataset; this call needs ${either(kinds)}`);
    }
    return manifest;
  }

  async #only({ kinds }: Choice, call: Call): Promise<Manifest> {
    const found = (await this.#all.get(call)).filter(({ info }) => kinds.includes(info.kind));
    const [first] = found;
    if (!first) throw new UnaskedError("dataset-not-found", `the server has no ${either(kinds)} dataset`);
    if (found.length === 1) return first;
    const names = found.map(({ info }) => info.name).join(", ");
    throw new UnaskedError("dataset-ambiguous", `name the dataset, as the server has several: ${names}`);
  }

  async #fetch(path: string, call: Call): Promise<Record<string, unknown>> {
    const { body } = await this.#transport.send({ path, limit: MANIFESTS_LIMIT }, call);
    try {
      return { ...JSON.parse(new TextDecoder().decode(body)) };
    } catch {
      throw malformed();
    }
  }
}

export function datasetPath(name: string): string {
  // As a path segment, either of these would name another route.
  if (/^\.{0,2}$/.test(name)) throw new UnaskedError("invalid-input", `"${name}" is not a dataset's name`);
  return `/${encodeURIComponent(name)}`;
}

const either = (kinds: readonly string[]) => kinds.join(" or ");

const malformed = () => new UnaskedError("invalid-manifest", "the reply is not a manifest; is url an Unasked server?");

const isHex = (text: unknown): text is string =>
  typeof text === "string" && text.length % 2 === 0 && !/[^\da-f]/i.test(text);

function parseManifest(json: Record<string, unknown> | null): Manifest {
  const {
    name,
    kind,
    keys,
    counts,
    false_positives,
    engine,
    layout,
    records,
    bytes,
    built_at,
    version,
    descriptor,
    statement = "",
  } = json ?? {};
  if (typeof name !== "string" || typeof kind !== "string" || !isHex(descriptor) || !isHex(statement))
    throw malformed();
  return {
    info: {
      name,
      kind,
      ...(typeof keys === "string" && { keys }),
      ...(typeof counts === "string" && { counts }),
      ...(typeof false_positives === "number" && { falsePositives: false_positives }),
      engine: String(engine),
      layout: String(layout),
      records: Number(records),
      bytes: Number(bytes),
      builtAt: new Date(String(built_at)),
      version: String(version),
    },
    descriptor: fromHex(descriptor),
    statement: fromHex(statement),
    fetchedAt: Date.now(),
    identity: `${version} ${descriptor} ${statement}`,
  };
}

export function fromHex(digits: string): Bytes {
  return Uint8Array.from(digits.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));
}
