import { type Call, sleep } from "./call.js";
import { type ErrorCode, UnaskedError } from "./errors.js";
import type { ClientOptions } from "./types.js";

export type Bytes = Uint8Array<ArrayBuffer>;

export interface Exchange {
  path: string;
  /** Asks for this version of the dataset, and no other. */
  version?: string;
  /** Makes it a POST. */
  body?: Bytes;
  /** The most bytes that a good reply can have. */
  limit: number;
  onBytes?: (received: number) => void;
}

export interface Reply {
  body: Bytes;
  elapsedMs: number;
  serverMs: number | null;
}

/** The waits before each resend, which together ride out a restart. */
const RESEND_DELAYS_MS = [50, 400, 1500];
const LONGEST_RETRY_AFTER_MS = 5000;
const PROBLEM_LIMIT = 16_384;

const CODE_BY_STATUS: Record<number, ErrorCode> = {
  401: "unauthorized",
  403: "unauthorized",
  404: "dataset-not-found",
  429: "rate-limited",
};
/** Problems that the client answers by itself. */
const RECOVERABLE = ["stale-shape", "unknown-keys"];

/** The routes under `/v1/datasets` of one server. */
export class Transport {
  readonly #options: ClientOptions;

  constructor(options: ClientOptions) {
    this.#options = options;
  }

  /** Resolved late, so that a module can create a client with a relative address while it is rendered on a server. */
  address(path: string, version?: string): string {
    let url: URL;
    try {
      url = new URL(this.#options.url, globalThis.location?.href);
    } catch (cause) {
      throw new UnaskedError("invalid-input", "url must be a full address, such as https://example.org", { cause });
    }
    url.pathname = `${url.pathname.replace(/\/+$/, "")}/v1/datasets${path}`;
    url.hash = "";
    if (version) url.searchParams.set("version", version);
    return url.href;
  }

  /** Makes an exchange. While the server is down or busy, it sends the very same bytes again. */
  async send(exchange: Exchange, call: Call): Promise<Reply> {
    for (const delay of RESEND_DELAYS_MS) {
      try {
        return await this.#sendOnce(exchange, call);
      } catch (error) {
        if (!isPassing(error)) throw error;
        await sleep(Math.max(delay, error.retryAfterMs ?? 0) * (1 + Math.random() / 4), call.signal);
      }
    }
    return this.#sendOnce(exchange, call);
  }

  async #sendOnce(exchange: Exchange, call: Call): Promise<Reply> {
    const { fetch = globalThis.fetch, headers } = this.#options;
    const { signal } = call;
    const { body } = exchange;
    const url = this.address(exchange.path, exchange.version);
    const start = performance.now();
    try {
      signal.throwIfAborted();
      // With no Content-Type, a POST to another origin needs no preflight.
      const method = body ? "POST" : "GET";
      const response = await fetch(url, { method, body, headers, signal, credentials: "omit", cache: "no-store" });
      if (!response.ok) throw await refusal(response, url);
      const received = await readBody(response, exchange);
      call.progress();
      return { body: received, elapsedMs: performance.now() - start, serverMs: serverTime(response) };
    } catch (cause) {
      signal.throwIfAborted();
      if (cause instanceof UnaskedError) throw cause;
      throw new UnaskedError("network", `could not reach ${url}`, { cause });
    }
  }
}

function isPassing(error: unknown): error is UnaskedError {
  if (!(error instanceof UnaskedError) || (error.retryAfterMs ?? 0) > LONGEST_RETRY_AFTER_MS) return false;
  return error.code === "network" || [502, 503, 504].includes(error.status ?? 0);
}

/** Reads no more than the limit, whatever the server sends. */
async function readBody(response: Response, { limit, onBytes }: Omit<Exchange, "path">): Promise<Bytes> {
  const reader = response.body?.getReader();
  const chunks: Bytes[] = [];
  let length = 0;
  for (let next = await reader?.read(); next?.value; next = await reader?.read()) {
    length += next.value.length;
    if (length > limit) {
      await reader?.cancel();
      throw new UnaskedError("invalid-answer", `the server sent more than the ${limit} bytes that were due`);
    }
    chunks.push(next.value);
    onBytes?.(length);
  }
  const body = new Uint8Array(length);
  let offset = 0;
  for (const chunk of chunks) {
    body.set(chunk, offset);
    offset += chunk.length;
  }
  return body;
}

async function refusal(response: Response, url: string): Promise<UnaskedError> {
  const { status } = response;
  // A proxy's error page is no problem document, and its status says enough.
  const problem: { code?: unknown; detail?: unknown } | undefined = await readBody(response, { limit: PROBLEM_LIMIT })
    .then((body) => JSON.parse(new TextDecoder().decode(body)))
    .catch(() => undefined);
  const code = RECOVERABLE.find((known) => known === problem?.code) ?? CODE_BY_STATUS[status];
  const detail = typeof problem?.detail === "string" ? `: ${problem.detail.slice(0, 300)}` : "";
  const wait = Number.parseInt(response.headers.get("retry-after") ?? "", 10);
  return new UnaskedError(code ?? "server-error", `${url} answered ${status}${detail}`, {
    status,
    ...(wait >= 0 && { retryAfterMs: wait * 1000 }),
  });
}

function serverTime(response: Response): number | null {
  const metrics = [...(response.headers.get("server-timing") ?? "").matchAll(/([\w-]+);[^,]*?dur=([\d.]+)/g)];
  const total = metrics.find(([, name]) => name === "total");
  return metrics.length === 0 ? null : (total ? [total] : metrics).reduce((sum, [, , ms]) => sum + Number(ms), 0);
}
