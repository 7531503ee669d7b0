// Calls into WebAssembly, on this thread or a worker's, behind one asynchronous interface.
import type { Call } from "../call.js";
import { UnaskedError } from "../errors.js";
import { SharedTask } from "../shared-task.js";
import { CLOSED, type ClientModule, type Failure, type Host, type Method } from "./host.js";
import { loadModule, type WasmSource } from "./modules.js";
import type { Executor } from "./thread.js";

export const toError = ({ code, message, safeToRetry }: Failure) => new UnaskedError(code, message, { safeToRetry });

/** A call that may also count the time that is spent computing for it. */
export interface Work extends Call {
  spent?(ms: number): void;
}

export class Machine {
  readonly #executor: Executor;
  readonly #source: WasmSource;
  readonly #instances = new Map<ClientModule, SharedTask<void>>();
  #closed = false;

  constructor(executor: Executor, source: WasmSource = {}) {
    this.#executor = executor;
    this.#source = source;
  }

  /** Makes sure that this machine has an instance of a module. */
  load(name: ClientModule, call: Call): Promise<void> {
    const instance =
      this.#instances.get(name) ??
      new SharedTask(async (call) => this.run(call, "instantiate", name, await loadModule(name, this.#source, call)));
    this.#instances.set(name, instance);
    return instance.get(call);
  }

  /** Runs a method of the host. One that has begun always ends and gives its result, so that no object is leaked. */
  async run<M extends Method>(call: Work, method: M, ...args: Parameters<Host[M]>) {
    call.signal.throwIfAborted();
    if (this.#closed) throw toError(CLOSED);
    const onProgress = (done: number) => call.progress({ stage: "compute", done, total: 1 });
    const result = await this.#executor.execute({ method, args }, onProgress);
    call.progress();
    if ("code" in result) throw toError(result);
    call.spent?.(result.ms);
    return result.value as Awaited<ReturnType<Host[M]>>;
  }

  /** The same for a method that frees something, which must run even for a call that has given up. */
  async cleanUp<M extends "abandon" | "free">(method: M, id: number) {
    const result = await this.#executor.execute({ method, args: [id] }, () => {});
    return "code" in result ? undefined : (result.value as ReturnType<Host[M]>);
  }

  close(): void {
    this.#closed = true;
    this.#executor.close();
  }
}
