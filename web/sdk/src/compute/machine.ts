// Calls into WebAssembly, on this thread or a worker's, behind one asynchronous interface.
import type { Call } from "../call.js";
import { UnaskedError } from "../errors.js";
import { SharedTask } from "../shared-task.js";
import type { WasmLocation } from "../types.js";
import type { Exports as EngineExports } from "../wasm/engine.js";
import type { Exports as VaultExports } from "../wasm/vault.js";
import { CLOSED, type Command, type Handle, Host, isHandle } from "./host.js";
import { loadModule, type ModuleName } from "./modules.js";
import { type Executor, startThread } from "./thread.js";

type ExportsOf<N extends ModuleName> = N extends "vault" ? VaultExports : EngineExports;

/** An object of the bindings is held by reference, and anything else by value. */
type Held<T> = T extends { free(): void } ? Remote<T> : T;
type Arguments<A> = { [K in keyof A]: Held<A[K]> };
type ArgumentsOf<M> = M extends (...args: infer A) => unknown
  ? Arguments<A>
  : M extends new (
        ...args: infer A
      ) => unknown
    ? Arguments<A>
    : [];
type ValueOf<M> = Held<M extends (...args: never) => infer R ? R : M extends new (...args: never) => infer R ? R : M>;

/** A module's exports, or an object that they made. A step that has begun always ends, so that none is leaked. */
export class Remote<T> {
  readonly #executor: Executor;
  readonly #target: Handle;

  constructor(executor: Executor, target: Handle) {
    this.#executor = executor;
    this.#target = target;
  }

  /** Calls a method, or reads a property. */
  call<K extends keyof T & string>(call: Call, member: K, ...args: ArgumentsOf<T[K]>): Promise<ValueOf<T[K]>> {
    return this.#invoke("call", call, member, args);
  }

  construct<K extends keyof T & string>(call: Call, member: K, ...args: ArgumentsOf<T[K]>): Promise<ValueOf<T[K]>> {
    return this.#invoke("construct", call, member, args);
  }

  free(): void {
    void this.#executor.execute({ action: "free", target: this.#target }, () => {});
  }

  #invoke<V>(action: "call" | "construct", call: Call, member: string, values: unknown[]): Promise<V> {
    const args = values.map((value) => (value instanceof Remote ? value.#target : value));
    return execute(this.#executor, { action, target: this.#target, member, args }, call);
  }
}

async function execute<V>(executor: Executor, command: Command, call: Call): Promise<V> {
  call.signal.throwIfAborted();
  const result = await executor.execute(command, (done) => call.progress({ stage: "compute", done, total: 1 }));
  call.progress();
  if ("code" in result) throw new UnaskedError(result.code, result.message);
  return (isHandle(result.value) ? new Remote(executor, result.value) : result.value) as V;
}

/** `prefer-worker` falls back to this thread where no worker can start. */
export type Place = "here" | "worker" | "prefer-worker";

export class Machine {
  readonly #wasmUrl?: WasmLocation;
  readonly #start: () => Promise<Executor>;
  readonly #instances = new Map<ModuleName, SharedTask<unknown>>();
  #executor?: Promise<Executor>;
  #closed = false;

  constructor(place: Place, wasmUrl?: WasmLocation) {
    const here = async () => new Host();
    this.#wasmUrl = wasmUrl;
    this.#start = { here, worker: startThread, "prefer-worker": () => startThread().catch(here) }[place];
  }

  /** The exports of this machine's instance of a module. */
  load<N extends ModuleName>(name: N, call: Call): Promise<Remote<ExportsOf<N>>> {
    const instance = this.#instances.get(name) ?? new SharedTask((call) => this.#instantiate(name, call));
    this.#instances.set(name, instance);
    return instance.get(call) as Promise<Remote<ExportsOf<N>>>;
  }

  close(): void {
    this.#closed = true;
    this.#executor?.then(
      (executor) => executor.close(),
      () => {},
    );
  }

  async #instantiate(name: ModuleName, call: Call): Promise<unknown> {
    if (this.#closed) throw new UnaskedError(CLOSED.code, CLOSED.message);
    this.#executor ??= this.#start();
    const [module, executor] = await Promise.all([loadModule(name, this.#wasmUrl, call), this.#executor]);
    return execute(executor, { action: "instantiate", name, module }, call);
  }
}
