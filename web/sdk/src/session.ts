// Carries the messages of one dataset between the WebAssembly client, which decides what to send, and the server.
import { type Call, notify } from "./call.js";
import { datasetPath, type Manifest } from "./catalog.js";
import { type ClientModule, type Freshness, isFailure, type Needs, type Offer, type Step } from "./compute/host.js";
import { type Machine, toError, type Work } from "./compute/machine.js";
import { UnaskedError } from "./errors.js";
import type { Hashed } from "./hashing.js";
import type { Bytes, Patience, Reply, Transport } from "./http.js";
import { SharedTask } from "./shared-task.js";
import { highestSequence, loadHint, rememberSequence, storeHint } from "./storage.js";
import { Tally } from "./tally.js";
import type { DatasetInfo, Lookup as Report } from "./types.js";

/** The elements in a full request to the OPRF. */
const OPRF_ELEMENTS = 32;

export interface SessionParts {
  machine: Machine;
  transport: Transport;
  manifest: Manifest;
  offer: Offer;
  needs: Needs;
}

interface Driving {
  tally: Tally;
  /** The number of keys, with their padding. */
  padded?: number;
  /** Told of each answered query, once the step that follows it has been computed. */
  onAnswer?(request: Bytes, reply: Reply, before: Tally, next: Step): void;
  /** Given the question of a lookup that did not finish. */
  onAbandoned?(question: Uint8Array): void;
}

/** A pinned dataset is known by its publisher's key and its name, at whichever address it is served. */
function pinnedName({ offer: { name, publisher } }: SessionParts): string | undefined {
  return publisher.length > 0 ? `${publisher.join()} ${name}` : undefined;
}

async function freshness(pinned: string | undefined): Promise<Freshness> {
  const highest = pinned ? await highestSequence(pinned) : 0;
  return [Date.now() / 1000, highest];
}

export class Session {
  readonly #parts: SessionParts;
  readonly #info: DatasetInfo;
  readonly #machine: Machine;
  readonly #client: number;
  /** Lookups that start together wait for one hint, or one upload of keys. */
  readonly #setUp = new SharedTask(async (call) => {
    await this.#restoreHint(call);
    await this.#prepare(call);
  });
  /** What setting up has cost, for the next lookup to report. */
  readonly #unreported = new Tally();

  /** Checks the descriptor, and under a pinned key the publisher's statement. */
  static async open(parts: SessionParts, call: Call): Promise<Session> {
    const { machine, offer, needs } = parts;
    const [module, pinned] = [needs.module as ClientModule, pinnedName(parts)];
    await machine.load(module, call);
    const { client, sequence } = await machine.run(call, "open", module, offer, await freshness(pinned));
    if (pinned && sequence > 0) await rememberSequence(pinned, sequence);
    return new Session(parts, client);
  }

  private constructor(parts: SessionParts, client: number) {
    this.#parts = parts;
    this.#info = parts.manifest.info;
    this.#machine = parts.machine;
    this.#client = client;
  }

  /** Rejects if a pinned dataset has expired since it was opened, or another client has seen a later version. */
  async checkFreshness(call: Call): Promise<void> {
    const pinned = pinnedName(this.#parts);
    if (pinned) await this.#machine.run(call, "checkFreshness", this.#client, await freshness(pinned));
  }

  async preload(call: Call): Promise<void> {
    await this.#setUp.get(call);
    await this.#prepare(call);
    // No lookup will have waited for it.
    this.#unreported.computeMs = 0;
  }

  /** A result or an error for each key. */
  async ask(question: Hashed, call: Call, onLookup?: (report: Report) => void): Promise<unknown[]> {
    // A dataset that takes revealed bits has no hint or keys, and any other is refused before it gets a request.
    if (!question.reveals) await this.#setUp.get(call);
    const tally = this.#unreported.take();
    tally.computeMs += question.ms;
    question.ms = 0;
    const start = (work: Work) => this.#machine.run(work, "ask", this.#client, question.sort, question.bytes.slice());
    const results = await this.#drive(start, call, {
      tally,
      padded: question.padded,
      onAnswer: (request, reply, before, next) => {
        // After the last answer the time goes into decoding, and after any other into the next query.
        notify(onLookup, before.report(this.#info, request, reply, next.lookup ? 0 : tally.computeMs));
        call.progress({ stage: "lookup", done: Math.min(next.answered, question.keys), total: question.keys });
      },
      onAbandoned(bytes) {
        if (!call.signal.aborted) question.bytes.set(bytes);
        bytes.fill(0);
      },
    });
    return results.slice(0, question.keys).map((item) => (isFailure(item) ? toError(item) : item));
  }

  free(): void {
    void this.#machine.cleanUp("free", this.#client);
  }

  async #prepare(call: Call): Promise<void> {
    const start = (work: Work) => this.#machine.run(work, "preload", this.#client);
    await this.#drive(start, call, { tally: this.#unreported });
  }

  async #drive(start: (work: Work) => Promise<Step>, call: Call, driving: Driving): Promise<unknown[]> {
    const { tally, padded = 1, onAnswer, onAbandoned } = driving;
    const many = padded > 1;
    let elementsLeft = padded;
    const work: Work = { ...call, spent: (ms) => (tally.computeMs += ms) };
    let patience: Patience = many ? "limits" : "none";
    let step = await start(work);
    try {
      while (step.lookup) {
        const { lookup, route, body, replyBytes: limit } = step;
        if (route === "hint") {
          const hint = await this.#downloadHint(limit, call);
          step = await this.#machine.run(work, "resume", lookup, hint);
          await storeHint(this.#hintAddress, this.#parts.needs.hintDigest, hint);
          tally.setupBytes += hint.length;
          continue;
        }
        // Told what the call still needs, a server can refuse it before any of its allowance is spent.
        const query = route === "oprf" && elementsLeft > OPRF_ELEMENTS ? { left: String(elementsLeft) } : undefined;
        if (query) elementsLeft -= OPRF_ELEMENTS;
        const exchange = { path: this.#path(route), query, body, limit, patience };
        const reply = await this.#parts.transport.send(exchange, call).catch((error) => {
          if (error.code !== "unknown-keys") throw error;
        });
        if (reply && many) patience = "outages";
        if (reply && route === "oprf") tally.oprf = { request: body, reply };
        if (reply && route === "keys") tally.setupBytes += body.length;
        const before = reply && route === "query" ? tally.take() : undefined;
        step = await this.#machine.run(work, "resume", lookup, reply?.body ?? "unknown-keys");
        if (reply && before) onAnswer?.(body, reply, before, step);
      }
      return (step as Step & { results: unknown[] }).results;
    } finally {
      const question = step.lookup && (await this.#machine.cleanUp("abandon", step.lookup));
      if (question) onAbandoned?.(question);
    }
  }

  #path(route: string): string {
    return `${datasetPath(this.#info.name)}/${route}`;
  }

  get #hintAddress(): string {
    return this.#parts.transport.address(this.#path("hint"));
  }

  async #restoreHint(call: Call): Promise<void> {
    const { hintDigest } = this.#parts.needs;
    const hint = hintDigest && (await loadHint(this.#hintAddress, hintDigest));
    // A damaged copy is refused, and the lookup then asks for the server's.
    if (hint) await this.#machine.run(call, "setHint", this.#client, hint).catch(() => {});
  }

  /** A hint that is gone or too long is another version's. The client says so when it is given an empty one. */
  async #downloadHint(total: number, call: Call): Promise<Bytes> {
    const onBytes = (done: number) => call.progress({ stage: "hint", done, total });
    // No signature covers the version, so a host could use it to mark a pinning client.
    const query = pinnedName(this.#parts) ? undefined : { version: this.#info.version };
    const exchange = { path: this.#path("hint"), query, limit: total, onBytes };
    try {
      return (await this.#parts.transport.send(exchange, call)).body;
    } catch (error) {
      const isGone = error instanceof UnaskedError && (error.status === 404 || error.code === "invalid-answer");
      if (isGone) return new Uint8Array();
      throw error;
    }
  }
}
