// The real client: which dataset, which module, which thread, and what to do when the dataset changes.
import type { Call } from "./call.js";
import { Catalog, type Choice, fromHex, type Manifest } from "./catalog.js";
import { Machine } from "./compute/machine.js";
import { isModuleName, type ModuleName } from "./compute/modules.js";
import { UnaskedError } from "./errors.js";
import { facade, type Question, type Sort, type Source } from "./facade.js";
import { Transport } from "./http.js";
import { Session } from "./session.js";
import { SharedTask } from "./shared-task.js";
import type { Client, ClientOptions } from "./types.js";

/** How many rebuilds of a dataset one call will follow. */
const MAX_RESTARTS = 3;
const MANIFEST_FAULTS = ["stale-shape", "invalid-manifest", "engine-not-allowed", "unsupported"];

/** A session on one version of a dataset. It is freed when a newer one has replaced it and its calls have ended. */
interface Slot {
  version: string;
  session: SharedTask<Session>;
  calls: number;
}

/** Empty when no key is pinned. */
function pinnedKey(text: string | undefined): Uint8Array {
  if (text === undefined) return new Uint8Array();
  if (!/^[0-9a-f]{64}$/i.test(text)) throw new UnaskedError("invalid-input", "publisherKey has 64 hexadecimal digits");
  return fromHex(text);
}

class Connection implements Source {
  readonly #options: ClientOptions;
  readonly #publisher: Uint8Array;
  readonly #transport: Transport;
  readonly #catalog: Catalog;
  readonly #slots = new Map<string, Slot>();
  #machines?: { quick: Machine; slow: Machine };

  constructor(options: ClientOptions) {
    this.#options = options;
    this.#publisher = pinnedKey(options.publisherKey);
    this.#transport = new Transport(options);
    this.#catalog = new Catalog(this.#transport);
  }

  async ask<S extends Sort>(choice: Choice, question: Question<S>, call: Call) {
    if (question.keys.length === 0) return [];
    const many = Math.max(question.keys.length, question.padTo) > 1;
    return this.#follow(choice, many, call, (session) => session.ask(question, call, this.#options.onLookup));
  }

  preload(choice: Choice, call: Call) {
    return this.#follow(choice, false, call, (session) => session.preload(call));
  }

  async list(call: Call) {
    return (await this.#catalog.list(call)).map(({ info }) => info);
  }

  close(): void {
    for (const machine of Object.values(this.#machines ?? {})) machine.close();
    this.#machines = undefined;
    this.#slots.clear();
  }

  #machine(slow: boolean): Machine {
    const { worker, wasmUrl } = this.#options;
    if (!this.#machines) {
      const quick = new Machine(worker ? "worker" : "here", wasmUrl);
      this.#machines = { quick, slow: worker === undefined ? new Machine("prefer-worker", wasmUrl) : quick };
    }
    return this.#machines[slow ? "slow" : "quick"];
  }

  /** Does the work, and again from the start if the server says that the dataset has changed under it. */
  async #follow<T>(choice: Choice, many: boolean, call: Call, work: (session: Session) => Promise<T>): Promise<T> {
    for (let restarts = 0; ; restarts++) {
      try {
        return await this.#attempt(choice, many, call, work);
      } catch (error) {
        if (!(error instanceof UnaskedError)) throw error;
        // After a trap, an instance's memory cannot be trusted.
        if (["internal", "worker-unavailable"].includes(error.code)) this.close();
        // Only the server's own refusals count here: nothing that was decoded may change what is sent.
        if (error.status === 404 || MANIFEST_FAULTS.includes(error.code)) {
          this.#catalog.forget(choice);
        }
        if (error.code !== "stale-shape") throw error;
        if (restarts === MAX_RESTARTS) {
          throw new UnaskedError("server-error", "the server keeps refusing its own manifest", { cause: error });
        }
      }
    }
  }

  async #attempt<T>(choice: Choice, many: boolean, call: Call, work: (session: Session) => Promise<T>): Promise<T> {
    const allowed = [...(this.#options.allowEngines ?? [])];
    const [manifest, base] = await Promise.all([
      this.#catalog.find(choice, call),
      this.#machine(false).load("packed", call),
    ]);
    const module = await base.call(call, "moduleFor", manifest.descriptor, allowed, this.#publisher.length > 0);
    if (!isModuleName(module)) throw new UnaskedError("unsupported", "the WebAssembly files are from another release");
    const isBatched = async () => {
      const client = await base.construct(call, "Client", manifest.descriptor, allowed, this.#publisher);
      return (await client.call(call, "batchKeys").finally(() => client.free())) > 1;
    };
    const slow = this.#options.worker === undefined && (many || module !== "packed" || (await isBatched()));

    const key = `${slow} ${manifest.info.name}`;
    const version = `${manifest.info.version} ${manifest.descriptor}`;
    let slot = this.#slots.get(key);
    if (slot?.version !== version) {
      if (slot?.calls === 0) slot.session.result?.free();
      const session = new SharedTask((call) => this.#open(this.#machine(slow), module, manifest, allowed, call));
      slot = { version, session, calls: 0 };
      this.#slots.set(key, slot);
    }
    slot.calls++;
    try {
      return await work(await slot.session.get(call));
    } finally {
      if (--slot.calls === 0 && this.#slots.get(key) !== slot) slot.session.result?.free();
    }
  }

  async #open(machine: Machine, module: ModuleName, manifest: Manifest, allowed: string[], call: Call) {
    const bindings = await machine.load(module as Exclude<ModuleName, "vault">, call);
    return new Session(
      manifest,
      await bindings.construct(call, "Client", manifest.descriptor, allowed, this.#publisher),
      this.#transport,
    );
  }
}

/** A client for one server. It sends and loads nothing until it is first used. */
export function createClient(options: ClientOptions): Client {
  if (typeof options?.url !== "string" && !(options?.url instanceof URL)) {
    throw new UnaskedError("invalid-input", "createClient needs the server's address, as { url }");
  }
  return facade(new Connection({ ...options }));
}
