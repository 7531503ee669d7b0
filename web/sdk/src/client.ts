// The real client: which dataset, which module, which thread, and what to do when the dataset changes.
import { type Call, sleep } from "./call.js";
import { Catalog, type Choice, fromHex, type Manifest } from "./catalog.js";
import type { Needs, Offer } from "./compute/host.js";
import type { Machine } from "./compute/machine.js";
import { Machines } from "./compute/machines.js";
import { isModuleName, standsInFor } from "./compute/precompiled.js";
import { UnaskedError } from "./errors.js";
import { facade, type Source } from "./facade.js";
import { Hashing } from "./hashing.js";
import { Transport } from "./http.js";
import { Gate, RESTART_DELAYS_MS, RestartBudget } from "./limits.js";
import type { Outcome, Question, Sort } from "./questions.js";
import { Session } from "./session.js";
import { SharedTask } from "./shared-task.js";
import type { Client, ClientOptions } from "./types.js";

const MANIFEST_FAULTS = ["stale-shape", "outdated", "invalid-manifest", "engine-not-allowed", "unsupported"];

/** A session on one version of a dataset. It is freed when a newer one has replaced it and its calls have ended. */
interface Slot {
  version: string;
  session: SharedTask<Session>;
  calls: number;
}

/** The machine that a call's first steps run on, and the work to do once its dataset is open. */
interface Job<T> {
  many: boolean;
  base: Promise<Machine>;
  work(session: Session, needs: Needs): Promise<T>;
}

/** Empty when no key is pinned. */
function pinnedKey(text: string | undefined): Uint8Array {
  if (text === undefined) return new Uint8Array();
  if (!/^[0-9a-f]{64}$/i.test(text)) throw new UnaskedError("invalid-input", "publisherKey has 64 hexadecimal digits");
  return fromHex(text);
}

function revealed({ revealBits = 0, revealOf = "sha1" }: ClientOptions): string | undefined {
  if (!Number.isInteger(revealBits) || revealBits < 0 || revealBits > 16) {
    throw new UnaskedError("invalid-input", "revealBits must be a whole number from 0 to 16");
  }
  return revealBits > 0 ? `${revealBits} ${revealOf}` : undefined;
}

class Connection implements Source {
  readonly #options: ClientOptions;
  readonly #publisher: Uint8Array;
  readonly #reveal?: string;
  readonly #transport: Transport;
  readonly #catalog: Catalog;
  readonly #gate = new Gate();
  readonly #restarts = new RestartBudget();
  readonly #needs = new WeakMap<Manifest, Needs>();
  readonly #slots = new Map<Machine, Map<string, Slot>>();
  #machines: Machines;

  constructor(options: ClientOptions) {
    this.#options = options;
    this.#publisher = pinnedKey(options.publisherKey);
    this.#reveal = revealed(options);
    this.#transport = new Transport(options);
    this.#catalog = new Catalog(this.#transport);
    this.#machines = new Machines(options);
  }

  async ask<S extends Sort>(choice: Choice, question: Question<S>, call: Call): Promise<Outcome<S>[]> {
    // A caller who pads also hides having nothing to ask.
    if (question.keys.length === 0 && question.padTo === 1) return [];
    const many = Math.max(question.keys.length, question.padTo) > 1 || question.sort === "searches";
    return this.#guard(call, async (machines) => {
      const base = machines.get(many, call);
      const hashing = new Hashing(question, this.#reveal, base, call);
      try {
        // Passing keys in takes time for each real one, so a padded call does it before the server hears anything.
        // So does a search, which must send nothing if its words are refused.
        if (question.padTo > 1 || question.sort === "searches") await hashing.first;
        const work = async (session: Session, { kinds }: Needs) =>
          session.ask(await hashing.for(kinds), call, this.#options.onLookup);
        return (await this.#follow(choice, machines, { many, base, work }, call)) as Outcome<S>[];
      } finally {
        hashing.wipe();
      }
    });
  }

  preload(choice: Choice, call: Call): Promise<void> {
    return this.#guard(call, (machines) => {
      const work = (session: Session) => session.preload(call);
      return this.#follow(choice, machines, { many: false, base: machines.get(false, call), work }, call);
    });
  }

  async list(call: Call) {
    return (await this.#catalog.list(call)).map(({ info }) => info);
  }

  close(): void {
    this.#machines.close();
    this.#machines = new Machines(this.#options);
    this.#slots.clear();
  }

  /** Runs a call in its turn, on the machines that the client had when the call was made. */
  async #guard<T>(call: Call, work: (machines: Machines) => Promise<T>): Promise<T> {
    const machines = this.#machines;
    try {
      return await this.#gate.pass(call, () => work(machines));
    } catch (error) {
      // After a trap, an instance's memory cannot be trusted.
      if (error instanceof UnaskedError && error.code === "internal" && machines === this.#machines) this.close();
      throw error;
    }
  }

  /** Does the work, and again from the start if the server says that the dataset has changed under it. */
  async #follow<T>(choice: Choice, machines: Machines, job: Job<T>, call: Call): Promise<T> {
    for (let restarts = 0, isRefreshed = false; ; ) {
      const [manifest] = await Promise.all([this.#catalog.find(choice, call), job.base]);
      try {
        return await this.#attempt(manifest, machines, job, call);
      } catch (error) {
        if (!(error instanceof UnaskedError)) throw error;
        // Only the server's own refusals count here: nothing that was decoded may change what is sent.
        if (error.status === 404 || MANIFEST_FAULTS.includes(error.code)) this.#catalog.forget(choice);
        if (error.code === "outdated" && !isRefreshed) {
          // The publisher may have signed again since the manifest was fetched.
          isRefreshed = true;
        } else if (error.code !== "stale-shape") {
          throw error;
        } else {
          const delay = RESTART_DELAYS_MS[restarts++];
          if (delay === undefined || !this.#restarts.allows(manifest)) {
            throw new UnaskedError("server-error", "the server keeps refusing its own manifest", { cause: error });
          }
          if (delay > 0) await sleep(delay, call.signal);
        }
      }
    }
  }

  async #attempt<T>(manifest: Manifest, machines: Machines, job: Job<T>, call: Call): Promise<T> {
    const { info, descriptor, statement } = manifest;
    const allowEngines = [...(this.#options.allowEngines ?? [])];
    const offer: Offer = { name: info.name, descriptor, statement, allowEngines, publisher: this.#publisher };
    const base = await job.base;
    const needs = this.#needs.get(manifest) ?? (await readNeeds(base, offer, this.#options, call));
    this.#needs.set(manifest, needs);
    if (!isModuleName(needs.module)) {
      throw new UnaskedError("unsupported", "the WebAssembly files are from another release");
    }
    const isLight = needs.module === "packed" || (needs.module === "kinds" && info.kind !== "credentials");
    const turnsSlow = !job.many && (!isLight || needs.batched);
    const machine = turnsSlow ? await machines.get(true, call) : base;

    const slots = this.#slots.get(machine) ?? new Map<string, Slot>();
    this.#slots.set(machine, slots);
    let slot = slots.get(info.name);
    if (slot?.version !== manifest.identity) {
      if (slot?.calls === 0) slot.session.result?.free();
      const parts = { machine, transport: this.#transport, manifest, offer, needs };
      slot = { version: manifest.identity, session: new SharedTask((call) => Session.open(parts, call)), calls: 0 };
      slots.set(info.name, slot);
    }
    slot.calls++;
    try {
      const session = await slot.session.get(call);
      await session.checkFreshness(call);
      return await job.work(session, needs);
    } finally {
      if (--slot.calls === 0 && slots.get(info.name) !== slot) slot.session.result?.free();
    }
  }
}

/** The default module knows only the commonest kinds, and leaves the others and revealed bits to a larger one. */
async function readNeeds(
  machine: Machine,
  offer: Offer,
  { wasmModule, revealBits }: ClientOptions,
  call: Call,
): Promise<Needs> {
  try {
    // In the default one's place, a larger module would read any descriptor and not show that it has key rules.
    const isLarger = wasmModule && standsInFor(wasmModule, "kinds");
    if (!isLarger && !revealBits) return await machine.run(call, "needs", "packed", offer);
  } catch (error) {
    if (!(error instanceof UnaskedError && error.code === "unsupported")) throw error;
  }
  await machine.load("kinds", call);
  return machine.run(call, "needs", "kinds", offer);
}

/** A client for one server. It sends and loads nothing until it is first used. */
export function createClient(options: ClientOptions): Client {
  if (typeof options?.url !== "string" && !(options?.url instanceof URL)) {
    throw new UnaskedError("invalid-input", "createClient needs the server's address, as { url }");
  }
  return facade(new Connection({ ...options }));
}
