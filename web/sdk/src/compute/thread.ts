// Starts a worker by whichever means this platform allows, and drives the host inside it.
import { UnaskedError } from "../errors.js";
import { isWorkerd, type NodeProcess, nodeProcess } from "../platform.js";
import { CLOSED, type Command, type Result } from "./host.js";
import type { FromWorker, ToWorker } from "./worker.js";

/** A host, here or on another thread. */
export interface Executor {
  execute(command: Command, onProgress: (fraction: number) => void): Promise<Result>;
  close(): void;
}

/** What Web Workers and Node's workers share. Only Node's hold a process open. */
interface Port {
  postMessage(message: ToWorker): void;
  terminate(): void;
  ref?(): void;
  unref?(): void;
}

/** A download of the worker that hangs counts as a failure after this long. */
const START_TIMEOUT_MS = 8000;

type Open = (receive: (message: FromWorker) => void, fail: (cause: unknown) => void) => Promise<Port>;

const source = async () => (await import("./wasm/worker.embedded.js")).default;

function web(create: () => Worker | Promise<Worker>): Open {
  return async (receive, fail) => {
    const worker = await create();
    worker.onmessage = ({ data }) => receive(data);
    worker.onerror = (event) => {
      event.preventDefault();
      fail(event);
    };
    return worker;
  };
}

const fromFile = web(() => new Worker(new URL("./worker.js", import.meta.url), { type: "module" }));

/** One address serves every worker. It is never revoked, as a browser may read it after the worker is made. */
let sourceUrl: string | undefined;

/** For an SDK on another origin, whose file a page may not start, or one whose file a bundler left behind. */
const fromText = web(async () => {
  const text = await source();
  sourceUrl ??= URL.createObjectURL(new Blob([text], { type: "text/javascript" }));
  return new Worker(sourceUrl);
});

const WEB_NAMES_IN_NODE = `const port = process.getBuiltinModule("worker_threads").parentPort;
globalThis.postMessage = port.postMessage.bind(port);
globalThis.addEventListener = port.addEventListener.bind(port);`;

const inNode: Open = async (receive, fail) => {
  // Not an import, which a bundler for the web would try to resolve.
  const { Worker } = (nodeProcess() as NodeProcess).getBuiltinModule("worker_threads") as NodeWorkers;
  const worker = new Worker(WEB_NAMES_IN_NODE + (await source()), { eval: true, execArgv: [] });
  worker.on("message", receive);
  worker.on("error", fail);
  return worker;
};

interface NodeWorkers {
  Worker: new (source: string, options: object) => Port & { on(event: string, listener: (value: never) => void): void };
}

async function connect(open: Open): Promise<Executor> {
  const waiting = new Map<number, { finish(result: Result): void; onProgress(fraction: number): void }>();
  let ids = 0;
  let port: Port | undefined;
  let ended: Result | undefined;

  function end(result: Result) {
    ended ??= result;
    port?.terminate();
    for (const { finish } of waiting.values()) finish(result);
  }

  let timer: ReturnType<typeof setTimeout> | undefined;
  await new Promise<void>((ready, refuse) => {
    const receive = (message: FromWorker) => {
      if (message === "ready") ready();
      else if ("result" in message) waiting.get(message.id)?.finish(message.result);
      else waiting.get(message.id)?.onProgress(message.fraction);
    };
    const fail = (cause: unknown) => {
      refuse(cause);
      end({ code: "internal", message: "the worker stopped" });
    };
    // Node has nothing to download, and a busy machine can be slow to start a thread.
    if (!nodeProcess()) timer = setTimeout(() => fail(new Error("the worker did not load in time")), START_TIMEOUT_MS);
    open(receive, fail).then((opened) => {
      port = opened;
      if (ended) port.terminate();
    }, refuse);
  }).finally(() => clearTimeout(timer));
  port?.unref?.();

  return {
    execute: (command, onProgress) =>
      new Promise((resolve) => {
        if (ended) return resolve(ended);
        const id = ++ids;
        const finish = (result: Result) => {
          waiting.delete(id);
          if (waiting.size === 0) port?.unref?.();
          resolve(result);
        };
        port?.postMessage({ id, command });
        port?.ref?.();
        waiting.set(id, { finish, onProgress });
      }),
    close: () => end(CLOSED),
  };
}

export async function startThread(): Promise<Executor> {
  if (isWorkerd) throw new UnaskedError("worker-unavailable", "Cloudflare Workers have no threads: leave worker out");
  try {
    return await (nodeProcess() ? connect(inNode) : connect(fromFile).catch(() => connect(fromText)));
  } catch (cause) {
    const advice = "allow worker-src 'self' (blob: if the SDK is on another origin), or set worker to false";
    throw new UnaskedError("worker-unavailable", `could not start a worker: ${advice}`, { cause });
  }
}
