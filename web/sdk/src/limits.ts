// Limits that a client puts on itself.
import { abortable, type Call } from "./call.js";
import { isWorkerd } from "./platform.js";

/**
 * The wait before each restart of a call. The first refusal most often means only that a kept manifest is old. Another
 * means that replicas behind one address disagree, and they need time to catch up.
 */
export const RESTART_DELAYS_MS = [0, 400, 1500];
const RESTART_BURST = 10;
const RESTART_REFILL_MS = 5000;

/**
 * How often a client follows a server to a new descriptor within a call. Each restart shows the server the same keys
 * at work under a descriptor of its choice, so an honest server needs few and a prying one should get few.
 */
export class RestartBudget {
  /** When the budget will be whole again. */
  #fullAt = 0;
  /** Calls that are refused the same manifest share one restart. */
  readonly #decided = new WeakMap<object, boolean>();

  allows(manifest: object): boolean {
    const now = performance.now();
    const fullAt = Math.max(this.#fullAt, now) + RESTART_REFILL_MS;
    if (!this.#decided.has(manifest)) {
      const isAllowed = fullAt - now <= RESTART_BURST * RESTART_REFILL_MS;
      this.#decided.set(manifest, isAllowed);
      if (isAllowed) this.#fullAt = fullAt;
    }
    return this.#decided.get(manifest) === true;
  }
}

const CALLS_AT_ONCE = 32;

/** Lets a few calls run at a time. A thousand at once would only fill the server's queue and this thread's memory. */
export class Gate {
  #running = 0;
  readonly #waiting = new Map<() => void, Call>();
  #lastNews = 0;

  async pass<T>(call: Call, work: () => Promise<T>): Promise<T> {
    // A call whose request was cancelled would never give its place back.
    if (isWorkerd) return work();
    if (this.#running < CALLS_AT_ONCE) this.#running++;
    else await this.#wait(call);
    try {
      return await work();
    } finally {
      if (!call.signal.aborted) this.#tellWaiting();
      this.#handOn();
    }
  }

  async #wait(call: Call): Promise<void> {
    let admit = () => {};
    const turn = new Promise<void>((resolve) => {
      admit = resolve;
    });
    this.#waiting.set(admit, call);
    await abortable(turn, call.signal).catch((error) => {
      // It may have been given a place in the very moment that it gave up.
      if (!this.#waiting.delete(admit)) this.#handOn();
      throw error;
    });
  }

  #handOn(): void {
    const [admit] = this.#waiting.keys();
    if (admit && this.#waiting.delete(admit)) admit();
    else this.#running--;
  }

  /** A call that waits in a queue which moves has not stalled, and must not time out. */
  #tellWaiting(): void {
    if (performance.now() - this.#lastNews < 1000) return;
    this.#lastNews = performance.now();
    for (const call of this.#waiting.values()) call.progress();
  }
}
