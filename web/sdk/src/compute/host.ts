// Owns the WebAssembly instances and their objects, on whichever thread it is loaded. Its methods take and give plain
// data, so a page and a worker run the same code. Numbers stand for the objects that stay here.
import engine, { type Client, type Exports, type Lookup } from "../wasm/engine.js";
import vault from "../wasm/vault.js";
import type { ModuleName } from "./precompiled.js";

export type ClientModule = Exclude<ModuleName, "vault">;

/** An error as plain data, since a real one would lose its code on the way out of a worker. */
export interface Failure {
  code: string;
  message: string;
  safeToRetry?: boolean;
}

export const CLOSED: Failure = { code: "aborted", message: "the client was closed" };

export const CSP_ADVICE = "add 'wasm-unsafe-eval' to script-src in the page's CSP";

/** WebKit compiles a module under any policy, and refuses only to instantiate it. */
function explainRefusal(error: unknown): never {
  throw error instanceof WebAssembly.CompileError ? { code: "wasm-blocked", message: CSP_ADVICE } : error;
}

export const isFailure = (value: unknown): value is Failure => typeof Object(value).code === "string";

/** An error with no code is a trap, such as a lack of memory. A trap may have come from what was decoded. */
const toFailure = (error: unknown): Failure =>
  isFailure(error)
    ? { code: error.code, message: error.message, safeToRetry: error.safeToRetry }
    : { code: "internal", message: `WebAssembly failed: ${error}`, safeToRetry: false };

/** What the server offers under a name, and what the caller accepts. */
export interface Offer {
  name: string;
  descriptor: Uint8Array;
  statement: Uint8Array;
  allowEngines: string[];
  /** Empty when no key is pinned. */
  publisher: Uint8Array;
}

/** The present in seconds of Unix time, and the highest sequence number seen for the dataset. */
export type Freshness = [now: number, highestSequence: number];

export interface Needs {
  module: string;
  /** Whether the default module could not read the descriptor. */
  kinds: boolean;
  batched: boolean;
  /** Empty when there is no hint or directory. */
  hintDigest: string;
}

/** What a lookup wants next: to send a request, or nothing more, since it has its results. */
export type Step =
  | { lookup: number; answered: number; route: string; body: Uint8Array<ArrayBuffer>; replyBytes: number }
  | { lookup?: undefined; answered: number; results: unknown[] };

export class Host {
  readonly #modules = new Map<ModuleName, Exports>();
  readonly #clients = new Map<number, Client>();
  readonly #lookups = new Map<number, Lookup>();
  #ids = 0;
  /** Told the fraction that is done of the method that is running. */
  onProgress?: (fraction: number) => void;

  async instantiate(name: ClientModule, module: WebAssembly.Module): Promise<void> {
    const exports = engine();
    await exports({ module_or_path: module }).catch(explainRefusal);
    this.#modules.set(name, exports);
  }

  /** The instance is not kept, so the memory that held the passwords goes with it. */
  async readVault(module: WebAssembly.Module, bytes: Uint8Array): Promise<string> {
    const exports = vault();
    await exports({ module_or_path: module }).catch(explainRefusal);
    return exports.readVault(bytes);
  }

  hash(module: ClientModule, sort: string, texts: string[], padTo: number): Uint8Array {
    return find(this.#modules, module).hash(sort, texts, padTo);
  }

  needs(reader: ClientModule, { descriptor, allowEngines, publisher }: Offer): Needs {
    const needs = find(this.#modules, reader).needs(descriptor, allowEngines, publisher.length > 0);
    const { module, batched, hintDigest } = needs;
    needs.free();
    const kinds = reader === "kinds";
    // That file has all that these two have, and the files of the other families have every kind too.
    const isReplaced = kinds && (module === "packed" || module === "oprf");
    return { module: isReplaced ? reader : module, kinds, batched, hintDigest: hintDigest.join() };
  }

  open(module: ClientModule, offer: Offer, freshness: Freshness): { client: number; sequence: number } {
    const { name, descriptor, statement, allowEngines, publisher } = offer;
    const { Client } = find(this.#modules, module);
    const client = new Client(name, descriptor, statement, allowEngines, publisher, ...freshness);
    this.#clients.set(++this.#ids, client);
    return { client: this.#ids, sequence: client.sequence };
  }

  checkFreshness(client: number, freshness: Freshness): void {
    find(this.#clients, client).checkFreshness(...freshness);
  }

  setHint(client: number, hint: Uint8Array): void {
    find(this.#clients, client).setHint(hint);
  }

  preload(client: number): Step {
    return this.#advance(find(this.#clients, client).preload(this.#report));
  }

  /** Wipes its copy of the hashed question. */
  ask(client: number, sort: string, hashed: Uint8Array): Step {
    try {
      return this.#advance(find(this.#clients, client).ask(sort, hashed, this.#report));
    } finally {
      hashed.fill(0);
    }
  }

  /** Takes the reply to a lookup's request, or the code that the server refused it with. */
  resume(id: number, reply: Uint8Array | string): Step {
    const lookup = find(this.#lookups, id);
    if (typeof reply === "string") lookup.refused(reply);
    else lookup.receive(reply);
    this.#lookups.delete(id);
    return this.#advance(lookup, id);
  }

  /** Ends a lookup that is still under way, and gives its question back. */
  abandon(id: number): Uint8Array | undefined {
    const lookup = this.#lookups.get(id);
    this.#lookups.delete(id);
    return lookup?.abandon();
  }

  free(client: number): void {
    this.#clients.get(client)?.free();
    this.#clients.delete(client);
  }

  /** Frees every object, which wipes its secrets. */
  close(): void {
    for (const objects of [this.#lookups, this.#clients]) {
      for (const object of objects.values()) object.free();
      objects.clear();
    }
  }

  readonly #report = (fraction: number) => this.onProgress?.(fraction);

  /** Keeps the lookup only if it has another request. */
  #advance(lookup: Lookup, id = ++this.#ids): Step {
    let route: string | undefined;
    try {
      route = lookup.next();
    } catch (error) {
      // After a trap the object is still borrowed, and cannot be freed.
      if (isFailure(error)) lookup.free();
      throw error;
    }
    const { answered, replyBytes } = lookup;
    if (route === undefined) {
      return { answered, results: lookup.finish().map((item) => (item instanceof Error ? toFailure(item) : item)) };
    }
    this.#lookups.set(id, lookup);
    return { lookup: id, answered, route, body: lookup.body() as Uint8Array<ArrayBuffer>, replyBytes };
  }
}

function find<K, V>(objects: Map<K, V>, key: K): V {
  const object = objects.get(key);
  if (!object) throw CLOSED;
  return object;
}

export type Method = Exclude<keyof Host, "onProgress">;

export interface Command<M extends Method = Method> {
  method: M;
  args: Parameters<Host[M]>;
}

/** `ms` is the method's own time, without any that it spent waiting for its turn. */
export type Result = { value: unknown; ms: number } | Failure;

/** Runs one method. It never rejects. */
export async function execute(host: Host, { method, args }: Command, onProgress: Host["onProgress"]): Promise<Result> {
  const start = performance.now();
  try {
    host.onProgress = onProgress;
    const value = (host[method] as (...args: unknown[]) => unknown)(...args);
    const ms = performance.now() - start;
    return { value: await value, ms };
  } catch (error) {
    return toFailure(error);
  }
}
