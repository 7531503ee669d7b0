// Carries the messages of one dataset between the WebAssembly client, which decides what to send, and the server.
import { type Call, notify } from "./call.js";
import { datasetPath, type Manifest } from "./catalog.js";
import { isFailure } from "./compute/host.js";
import type { Remote } from "./compute/machine.js";
import { UnaskedError } from "./errors.js";
import type { Outcome, Question, Sort } from "./facade.js";
import { loadHint, storeHint } from "./hint-cache.js";
import type { Bytes, Reply, Transport } from "./http.js";
import { SharedTask } from "./shared-task.js";
import { Tally } from "./tally.js";
import type { Lookup as Report } from "./types.js";
import type { Client, Lookup } from "./wasm/engine.js";

type Start<S extends Sort> = (client: Remote<Client>, question: Question<S>, call: Call) => Promise<Remote<Lookup>>;

const STARTS: { [S in Sort]: Start<S> } = {
  passwords: (client, { keys, padTo }, call) => client.call(call, "checkPasswords", keys, padTo),
  credentials(client, { keys, padTo }, call) {
    const [usernames, passwords] = [keys.map((pair) => pair[0]), keys.map((pair) => pair[1])];
    return client.call(call, "checkCredentials", usernames, passwords, padTo);
  },
  keys: (client, { keys, padTo }, call) => client.call(call, "get", keys, padTo),
  indices: (client, { keys, padTo }, call) => client.call(call, "at", Float64Array.from(keys), padTo),
};

const EMPTY = new Uint8Array();

export class Session {
  readonly #manifest: Manifest;
  readonly #client: Remote<Client>;
  readonly #transport: Transport;
  /** Lookups that start together wait for one hint, or one upload of keys. */
  readonly #setUp = new SharedTask(async (call) => {
    await this.#restoreHint(call);
    await this.#prepare(this.#unreported, call);
  });
  /** What setting up has cost, for the next lookup to report. */
  readonly #unreported = new Tally();

  constructor(manifest: Manifest, client: Remote<Client>, transport: Transport) {
    this.#manifest = manifest;
    this.#client = client;
    this.#transport = transport;
  }

  async preload(call: Call): Promise<void> {
    await this.#setUp.get(call);
    await this.#prepare(this.#unreported, call);
    // No lookup will have waited for it.
    this.#unreported.computeMs = 0;
  }

  async ask<S extends Sort>(question: Question<S>, call: Call, onLookup?: (report: Report) => void) {
    const { sort, keys } = question;
    await this.#setUp.get(call);
    const tally = this.#unreported.take();
    const lookup = await tally.time(() => STARTS[sort](this.#client, question, call));
    try {
      // Listeners hear of a query when the next is answered, and of the last when decoding has been timed.
      let last: Report | undefined;
      await this.#drive(lookup, tally, call, async (request, reply) => {
        if (last) notify(onLookup, last);
        last = tally.take().report(this.#manifest.info, request, reply);
        call.progress({ stage: "lookup", done: await lookup.call(call, "answered"), total: keys.length });
      });
      const outcomes: unknown[] = await tally.time(() => lookup.call(call, "finish"));
      if (last) notify(onLookup, { ...last, decodeMs: tally.computeMs, totalMs: last.totalMs + tally.computeMs });
      return outcomes.map((item) => (isFailure(item) ? new UnaskedError(item.code, item.message) : item) as Outcome<S>);
    } finally {
      lookup.free();
    }
  }

  free(): void {
    this.#client.free();
  }

  async #prepare(tally: Tally, call: Call): Promise<void> {
    const lookup = await tally.time(() => this.#client.call(call, "preload"));
    await this.#drive(lookup, tally, call).finally(() => lookup.free());
  }

  async #drive(lookup: Remote<Lookup>, tally: Tally, call: Call, onAnswer?: (sent: Bytes, reply: Reply) => unknown) {
    for (;;) {
      const route = await tally.time(() => lookup.call(call, "next"));
      if (!route) return;
      const limit = await lookup.call(call, "replyBytes");
      if (route === "hint") {
        const hint = await this.#downloadHint(limit, call);
        await lookup.call(call, "receive", hint);
        await storeHint(this.#hintAddress, await this.#hintDigest(call), hint);
        tally.setupBytes += hint.length;
        continue;
      }
      const body = await lookup.call(call, "body");
      const reply = await this.#transport.send({ path: this.#path(route), body, limit }, call).catch((error) => {
        if (error.code !== "unknown-keys") throw error;
      });
      if (!reply) {
        await lookup.call(call, "refused", "unknown-keys");
        continue;
      }
      await tally.time(() => lookup.call(call, "receive", reply.body));
      if (route === "query") await onAnswer?.(body, reply);
      else if (route === "oprf") tally.oprf = { request: body, reply };
      else tally.setupBytes += body.length;
    }
  }

  #path(route: string): string {
    return `${datasetPath(this.#manifest.info.name)}/${route}`;
  }

  get #hintAddress(): string {
    return this.#transport.address(this.#path("hint"));
  }

  async #hintDigest(call: Call): Promise<string> {
    return (await this.#client.call(call, "hintDigest"))?.join() ?? "";
  }

  async #restoreHint(call: Call): Promise<void> {
    const digest = await this.#hintDigest(call);
    const hint = digest && (await loadHint(this.#hintAddress, digest));
    // A damaged copy is refused, and the lookup then asks for the server's.
    if (hint) await this.#client.call(call, "setHint", hint).catch(() => {});
  }

  /** A hint that is gone or too long is another version's. The client says so when it is given an empty one. */
  async #downloadHint(total: number, call: Call): Promise<Bytes> {
    const onBytes = (done: number) => call.progress({ stage: "hint", done, total });
    const { version } = this.#manifest.info;
    try {
      return (await this.#transport.send({ path: this.#path("hint"), version, limit: total, onBytes }, call)).body;
    } catch (error) {
      if (error instanceof UnaskedError && (error.status === 404 || error.code === "invalid-answer")) return EMPTY;
      throw error;
    }
  }
}
