// Owns WebAssembly instances and their objects, on whichever thread it is loaded. It is driven by plain data, so that
// a page and a worker run the same code.
import engine from "../wasm/engine.js";
import vault from "../wasm/vault.js";
import type { ModuleName } from "./modules.js";

/** Stands for an object that stays with the host. */
export interface Handle {
  handle: number;
}

export type Command =
  | { action: "instantiate"; name: ModuleName; module: WebAssembly.Module }
  | { action: "call" | "construct"; target: Handle; member: string; args: unknown[] }
  | { action: "free"; target: Handle };

/** An error as plain data, since a real one would lose its code on the way out of a worker. */
export interface Failure {
  code: string;
  message: string;
}

export const CLOSED: Failure = { code: "aborted", message: "the client was closed" };

export type Result = { value: unknown } | Failure;

type Members = Record<string, unknown> & { free?(): void; onProgress?(listener: (fraction: number) => void): void };

export const isHandle = (value: unknown): value is Handle => Object(value).handle !== undefined;
export const isFailure = (value: unknown): value is Failure => typeof Object(value).code === "string";

/** An error with no code is a trap, such as a lack of memory. */
const toFailure = (error: unknown): Failure =>
  isFailure(error)
    ? { code: error.code, message: error.message }
    : { code: "internal", message: `WebAssembly failed: ${error}` };

export class Host {
  readonly #objects = new Map<number, Members>();
  #handles = 0;
  #onProgress?: (fraction: number) => void;

  async execute(command: Command, onProgress: (fraction: number) => void): Promise<Result> {
    try {
      if (command.action === "instantiate") return { value: this.#keep(await this.#instantiate(command)) };
      this.#onProgress = onProgress;
      return { value: command.action === "free" ? this.#free(command.target) : this.#invoke(command) };
    } catch (error) {
      return toFailure(error);
    }
  }

  /** Frees every object, which wipes its secrets. */
  close(): void {
    for (const handle of this.#objects.keys()) void this.execute({ action: "free", target: { handle } }, () => {});
  }

  async #instantiate({ name, module }: { name: ModuleName; module: WebAssembly.Module }): Promise<Members> {
    const exports = name === "vault" ? vault() : engine();
    await exports({ module_or_path: module });
    return { ...exports };
  }

  #invoke({ action, target, member, args }: Command & { action: "call" | "construct" }): unknown {
    const object = this.#find(target);
    const found = object[member];
    if (typeof found !== "function") return found;
    const values = args.map((arg) => (isHandle(arg) ? this.#find(arg) : arg));
    const value = action === "call" ? Reflect.apply(found, object, values) : Reflect.construct(found, values);
    if (Array.isArray(value)) return value.map((item) => (item instanceof Error ? toFailure(item) : item));
    return value?.free ? this.#keep(value) : value;
  }

  #keep(object: Members): Handle {
    object.onProgress?.((fraction) => this.#onProgress?.(fraction));
    this.#objects.set(++this.#handles, object);
    return { handle: this.#handles };
  }

  #find({ handle }: Handle): Members {
    const object = this.#objects.get(handle);
    if (!object) throw CLOSED;
    return object;
  }

  #free({ handle }: Handle): void {
    const object = this.#objects.get(handle);
    this.#objects.delete(handle);
    // A method that consumed the object has left nothing to free.
    if (object?.__wbg_ptr) object.free?.();
  }
}
