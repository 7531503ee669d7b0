// Decides which thread does a piece of work.
import { abortable, type Call } from "../call.js";
import type { ClientOptions } from "../types.js";
import { here } from "./here.js";
import { Machine } from "./machine.js";
import { loadModule, type WasmSource } from "./modules.js";
import { startThread } from "./thread.js";

type Options = WasmSource & Pick<ClientOptions, "worker">;

const LONGEST_PAUSE_MS = 60_000;

export class Machines {
  readonly #options: Options;
  readonly #here: Machine;
  #worker?: Promise<Machine>;
  /** Where a policy forbids workers each try is reported to the site, so tries become rarer after the second. */
  #pauseMs = 0;
  #nextTry = 0;

  constructor(options: Options) {
    this.#options = options;
    this.#here = new Machine(here(), options);
  }

  /** A machine with the default module loaded. Unless the caller has chosen, only slow work goes to a worker. */
  async get(slow: boolean, call: Call): Promise<Machine> {
    const { worker } = this.#options;
    let machine = this.#here;
    if (worker ?? (slow && performance.now() >= this.#nextTry)) {
      this.#worker ??= this.#start();
      const started = worker ? this.#worker : this.#worker.catch(() => this.#here);
      [machine] = await Promise.all([abortable(started, call.signal), loadModule("packed", this.#options, call)]);
    }
    await machine.load("packed", call);
    return machine;
  }

  close(): void {
    this.#here.close();
    this.#worker?.then(
      (machine) => machine.close(),
      () => {},
    );
  }

  /** A failure is not kept, as the network may have been at fault. */
  async #start(): Promise<Machine> {
    try {
      return new Machine(await startThread(), this.#options);
    } catch (error) {
      this.#worker = undefined;
      this.#nextTry = performance.now() + this.#pauseMs;
      this.#pauseMs = Math.min(2 * this.#pauseMs + 1000, LONGEST_PAUSE_MS);
      throw error;
    }
  }
}
