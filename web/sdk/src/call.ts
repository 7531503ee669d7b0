import { UnaskedError } from "./errors.js";
import type { CallOptions, Progress } from "./types.js";

const DEFAULT_TIMEOUT_MS = 30_000;
/** A longer delay would make `setTimeout` fire at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** What a piece of work knows of its caller. The signal's reason is always an `UnaskedError`. */
export interface Call {
  signal: AbortSignal;
  /** Says that the work is alive, and perhaps how far it has come. */
  progress(progress?: Progress): void;
}

/** Settles as `work` does, unless the signal comes first. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

export function sleep(ms: number, signal: AbortSignal): Promise<void> {
  let timer: ReturnType<typeof setTimeout>;
  const done = new Promise<void>((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  return abortable(done, signal).finally(() => clearTimeout(timer));
}

/** Calls the application's listener. A bug there is logged, and must not change what the lookup sends. */
export function notify<T>(listener: ((value: T) => void) | undefined, value: T): void {
  try {
    listener?.(value);
  } catch (error) {
    console.error(error);
  }
}

/** Runs one public call under its signal and its time limit. */
export async function runCall<T>(options: CallOptions, work: (call: Call) => Promise<T>): Promise<T> {
  const { signal, timeoutMs, onProgress } = options;
  const limit = timeoutMs ?? DEFAULT_TIMEOUT_MS;
  if (!(limit > 0)) throw new UnaskedError("invalid-input", "timeoutMs must be a positive number");
  const controller = new AbortController();
  const cancel = () => controller.abort(new UnaskedError("aborted", "the call was aborted", { cause: signal?.reason }));
  const expire = () => controller.abort(new UnaskedError("timeout", `the call timed out after ${limit} ms`));
  const startTimer = () => setTimeout(expire, Math.min(limit, LONGEST_TIMER_MS));
  let timer = startTimer();
  if (signal?.aborted) cancel();
  signal?.addEventListener("abort", cancel);

  const progress = (update?: Progress) => {
    if (controller.signal.aborted) return;
    if (timeoutMs === undefined) {
      clearTimeout(timer);
      timer = startTimer();
    }
    if (update) notify(onProgress, update);
  };
  try {
    controller.signal.throwIfAborted();
    return await abortable(work({ signal: controller.signal, progress }), controller.signal);
  } finally {
    // Stops whatever the work still has under way.
    cancel();
    clearTimeout(timer);
    signal?.removeEventListener("abort", cancel);
  }
}
