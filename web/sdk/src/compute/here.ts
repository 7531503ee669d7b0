// Runs a host on the calling thread, without keeping that thread from its other work for long.
import { isWorkerd } from "../platform.js";
import { execute, Host } from "./host.js";
import type { Executor } from "./thread.js";

/** When many calls are waiting, the event loop gets a turn after this much of their work. */
const SLICE_MS = 10;

/** A message, since browsers slow the timers of a page that is in the background. */
function nextTask(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = () => {
      port1.close();
      resolve();
    };
    port2.postMessage(0);
  });
}

export function here(): Executor {
  const host = new Host();
  let last: Promise<unknown> = Promise.resolve();
  let sliceMs = 0;
  let waiting = 0;
  const run: Executor["execute"] = (command, onProgress) => {
    // A queue would make one request wait on the promise of another.
    if (isWorkerd) return execute(host, command, onProgress);
    waiting++;
    const result = last.then(async () => {
      if (sliceMs > SLICE_MS) {
        await nextTask();
        sliceMs = 0;
      }
      const start = performance.now();
      const result = await execute(host, command, onProgress);
      sliceMs = --waiting === 0 ? 0 : sliceMs + performance.now() - start;
      return result;
    });
    last = result;
    return result;
  };
  // Secrets are wiped at once, and whatever still waits then finds the host closed.
  return { execute: run, close: () => void execute(host, { method: "close", args: [] }, undefined) };
}
