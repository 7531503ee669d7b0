import { abortable, type Call } from "./call.js";

interface Attempt<T> {
  result: Promise<T>;
  controller: AbortController;
  waiting: Set<Call>;
  done?: { value: T };
}

/**
 * Work that many calls need and that should happen once, such as a download. It stops only when every waiting call
 * has given up. A result is kept; a failure is not.
 */
export class SharedTask<T> {
  readonly #work: (call: Call) => Promise<T>;
  #attempt?: Attempt<T>;

  constructor(work: (call: Call) => Promise<T>) {
    this.#work = work;
  }

  /** The result, once there is one. */
  get result(): T | undefined {
    return this.#attempt?.done?.value;
  }

  async get(call: Call): Promise<T> {
    call.signal.throwIfAborted();
    this.#attempt ??= this.#start();
    const attempt = this.#attempt;
    attempt.waiting.add(call);
    try {
      const result = await abortable(attempt.result, call.signal);
      attempt.done = { value: result };
      return result;
    } finally {
      attempt.waiting.delete(call);
      if (!attempt.done && attempt.waiting.size === 0) {
        attempt.controller.abort(call.signal.reason);
        if (this.#attempt === attempt) this.#attempt = undefined;
      }
    }
  }

  /** Makes the next call do the work again. Work that is still under way is fresh enough, and goes on. */
  forget(): void {
    if (this.#attempt?.done) this.#attempt = undefined;
  }

  #start(): Attempt<T> {
    const controller = new AbortController();
    const waiting = new Set<Call>();
    const result = this.#work({
      signal: controller.signal,
      progress(update) {
        for (const call of waiting) call.progress(update);
      },
    });
    return { result, controller, waiting };
  }
}
