// Pads and hashes a call's question, once in each module that has to.
import type { Call } from "./call.js";
import type { Machine } from "./compute/machine.js";
import type { Question, Sort } from "./questions.js";

/** A question that has been padded and hashed. It serves every attempt of its call, which then wipes it. */
export interface Hashed {
  /** Its name in the bindings. */
  sort: string;
  bytes: Uint8Array;
  /** How many keys the caller gave, and how many the server sees. */
  keys: number;
  padded: number;
  /** The time spent on hashing, until a lookup has reported it. */
  ms: number;
}

export class Hashing {
  readonly #question: Question<Sort>;
  readonly #machine: Promise<Machine>;
  readonly #call: Call;
  /** It starts at once, while the manifest is on its way. */
  readonly first: Promise<Hashed>;
  #ruled?: Promise<Hashed>;

  constructor(question: Question<Sort>, machine: Promise<Machine>, call: Call) {
    this.#question = question;
    this.#machine = machine;
    this.#call = call;
    const { sort, keys } = question;
    const hasRules = sort === "members" || sort === "searches";
    this.first = this.#hash(hasRules ? "kinds" : "packed", sort, keys.flat().map(String));
    // A failure shows where the hashes are awaited. Until then it must not count as unhandled.
    this.first.catch(() => {});
  }

  /** The question for a dataset. If the default module cannot read that, a key needs the rules that it lacks too. */
  for(needsKinds: boolean): Promise<Hashed> {
    if (!needsKinds || this.#question.sort !== "keys") return this.first;
    // The server may be timing this. So the keys are padded here, and the time shows only the padded number.
    const { keys } = this.#question;
    const texts = () => Array.from({ length: this.#padded }, (_, at) => String(keys[at % keys.length] ?? ""));
    this.#ruled ??= this.#hash("kinds", "values", texts());
    return this.#ruled;
  }

  wipe(): void {
    for (const hashed of [this.first, this.#ruled]) hashed?.then(({ bytes }) => bytes.fill(0)).catch(() => {});
  }

  get #padded(): number {
    const { keys, padTo } = this.#question;
    return Math.max(1, Math.ceil(keys.length / padTo)) * padTo;
  }

  async #hash(module: "packed" | "kinds", sort: string, texts: string[]): Promise<Hashed> {
    const { keys, padTo, region = "" } = this.#question;
    const hashed: Hashed = { sort, bytes: new Uint8Array(), keys: keys.length, padded: this.#padded, ms: 0 };
    const work = { ...this.#call, spent: (ms: number) => (hashed.ms = ms) };
    const machine = await this.#machine;
    await machine.load(module, this.#call);
    hashed.bytes = await machine.run(
      work,
      "hash",
      module,
      sort,
      module === "kinds" ? [region, ...texts] : texts,
      padTo,
    );
    return hashed;
  }
}
