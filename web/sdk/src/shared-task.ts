import { abortable, type Call, sleep } from "./call.js";
import { isWorkerd } from "./platform.js";

/** Work that many calls need and that should happen once, such as a download. A result is kept; a failure is not. */
export interface SharedTask<T> {
  /** The result, once there is one. */
  readonly result: T | undefined;
  get(call: Call): Promise<T>;
  /** Makes the next call do the work again. Work that is still under way is fresh enough, and goes on. */
  forget(): void;
}

type Work<T> = (call: Call) => Promise<T>;

interface Attempt<T> {
  result: Promise<T>;
  controller: AbortController;
  waiting: Set<Call>;
  done?: { value: T };
}

/** The calls wait on one promise. The work stops only when all of them have given up. */
class JointTask<T> implements SharedTask<T> {
  readonly #work: Work<T>;
  #attempt?: Attempt<T>;

  constructor(work: Work<T>) {
    this.#work = work;
  }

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

const LEASE_MS = 1000;
const POLL_MS = 5;

/**
 * One call does the work as its own, and the others watch for the outcome, each on its own timer. If the first falls
 * silent, as it does when its request is cancelled, another takes over.
 */
class LeasedTask<T> implements SharedTask<T> {
  readonly #work: Work<T>;
  #done?: { value: T };
  #lastFailure?: { error: unknown };
  #lease = { until: 0 };
  #renewals = 0;

  constructor(work: Work<T>) {
    this.#work = work;
  }

  get result(): T | undefined {
    return this.#done?.value;
  }

  async get(call: Call): Promise<T> {
    call.signal.throwIfAborted();
    const earlierFailure = this.#lastFailure;
    while (!this.#done) {
      // Otherwise the calls would each find out in turn that the server is down.
      if (this.#lastFailure !== earlierFailure) throw this.#lastFailure?.error;
      if (Date.now() >= this.#lease.until) return this.#lead(call);
      const renewals = this.#renewals;
      await sleep(POLL_MS, call.signal);
      // Work that moves keeps this call from timing out.
      if (renewals !== this.#renewals) call.progress();
    }
    return this.#done.value;
  }

  forget(): void {
    this.#done = undefined;
  }

  async #lead(call: Call): Promise<T> {
    const lease = { until: Date.now() + LEASE_MS };
    this.#lease = lease;
    const progress: Call["progress"] = (update) => {
      lease.until = Date.now() + LEASE_MS;
      this.#renewals++;
      call.progress(update);
    };
    try {
      const value = await this.#work({ signal: call.signal, progress });
      this.#done ??= { value };
      return this.#done.value;
    } catch (error) {
      // That one call has given up is no failure of the others.
      if (!call.signal.aborted) this.#lastFailure = { error };
      throw error;
    } finally {
      lease.until = 0;
    }
  }
}

export const SharedTask: new <T>(work: Work<T>) => SharedTask<T> = isWorkerd ? LeasedTask : JointTask;
