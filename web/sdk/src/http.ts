import { readBody } from "./body.js";
import { type Call, sleep } from "./call.js";
import { type ErrorCode, UnaskedError } from "./errors.js";
import type { ClientOptions } from "./types.js";

export type Bytes = Uint8Array<ArrayBuffer>;

/**
 * What a request waits out beyond a brief hitch. A call with many keys waits for rate limits, and once it has
 * answers to lose, for outages too.
 */
export type Patience = "none" | "limits" | "outages";

export interface Exchange {
  path: string;
  query?: Record<string, string>;
  /** Makes it a POST. */
  body?: Bytes;
  /** The most bytes that a good reply can have. */
  limit: number;
  patience?: Patience;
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
/** How long a patient request waits in all, and between tries in an outage. */
const PATIENCE_MS = 300_000;
const OUTAGE_PAUSE_MS = 2000;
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
  address(path: string, query: Exchange["query"] = {}): string {
    let url: URL;
    try {
      url = new URL(this.#options.url, globalThis.location?.href);
    } catch {
      throw new UnaskedError("invalid-input", "url must be a full address, such as https://example.org");
    }
    if ((url.username || url.password) && !this.#options.fetch) {
      throw new UnaskedError("invalid-input", "url must hold no login; send that in headers");
    }
    url.pathname = `${url.pathname.replace(/\/+$/, "")}/v1/datasets${path}`;
    url.hash = "";
    for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
    return url.href;
  }

  /** Makes an exchange. While the server is down or busy, it sends the very same bytes again. */
  async send(exchange: Exchange, call: Call): Promise<Reply> {
    for (let resends = 0, waitedMs = 0; ; ) {
      try {
        return await this.#sendOnce(exchange, call);
      } catch (error) {
        if (!(error instanceof UnaskedError)) throw error;
        const { retryAfterMs = 0 } = error;
        const delay = RESEND_DELAYS_MS[resends];
        if (isOutage(error) && delay !== undefined && retryAfterMs <= LONGEST_RETRY_AFTER_MS) {
          resends++;
          // The spread keeps the clients of a server that has come back from all arriving at once.
          await sleep(Math.max(delay, retryAfterMs) * (1 + Math.random() / 4), call.signal);
          continue;
        }
        const pause = pauseFor(error, exchange.patience ?? "none");
        waitedMs += pause;
        if (waitedMs > PATIENCE_MS) throw error;
        await waitInTheOpen(pause, call);
      }
    }
  }

  async #sendOnce(exchange: Exchange, call: Call): Promise<Reply> {
    const { fetch = globalThis.fetch, headers } = this.#options;
    const { signal } = call;
    const { body } = exchange;
    const url = this.address(exchange.path, exchange.query);
    const start = performance.now();
    try {
      signal.throwIfAborted();
      // With no Content-Type, a POST to another origin needs no preflight.
      const method = body ? "POST" : "GET";
      const response = await fetch(url, { method, body, headers, signal, credentials: "omit", cache: "no-store" });
      if (!response.ok) throw await refusal(response, shown(url));
      const received = await readBody(response, exchange.limit, exchange.onBytes);
      call.progress();
      return { body: received, elapsedMs: performance.now() - start, serverMs: serverTime(response) };
    } catch (cause) {
      signal.throwIfAborted();
      if (cause instanceof UnaskedError) throw cause;
      // The platform's own error would quote the login.
      const { username, password } = new URL(url);
      throw new UnaskedError("network", `could not reach ${shown(url)}`, username || password ? {} : { cause });
    }
  }
}

const isOutage = ({ code, status = 0 }: UnaskedError) => code === "network" || [502, 503, 504].includes(status);

/** How long to wait before asking again, which is for ever if waiting would not help. */
function pauseFor(error: UnaskedError, patience: Patience): number {
  const { code, retryAfterMs } = error;
  if (code === "rate-limited" && retryAfterMs !== undefined && patience !== "none") return Math.max(retryAfterMs, 1000);
  if (isOutage(error) && patience === "outages") return Math.max(retryAfterMs ?? 0, OUTAGE_PAUSE_MS);
  return Number.POSITIVE_INFINITY;
}

/** Tells the caller of the wait as it passes, which also keeps the call from timing out. */
async function waitInTheOpen(total: number, call: Call): Promise<void> {
  for (let done = 0; done < total; done += 1000) {
    call.progress({ stage: "waiting", done, total });
    await sleep(Math.min(1000, total - done), call.signal);
  }
}

/** An address that is safe to put in a message: a login or a query may hold a secret. */
function shown(address: string): string {
  return Object.assign(new URL(address), { username: "", password: "", search: "" }).href;
}

async function refusal(response: Response, url: string): Promise<UnaskedError> {
  const { status } = response;
  // A proxy's error page is no problem document, and its status says enough.
  const problem: { code?: unknown; detail?: unknown } | undefined = await readBody(response, PROBLEM_LIMIT)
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
