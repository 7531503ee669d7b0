// Pads and hashes a call's question, once in each module that has to.
import type { Call } from "./call.js";
import type { Machine } from "./compute/machine.js";
import type { Question, Sort } from "./questions.js";

/** A question that has been padded and hashed. It serves every attempt of its call, which then wipes it. */
export interface Hashed {
  /** Its name in the bindings. */
  sort: string;
  reveals: boolean;
  bytes: Uint8Array;
  /** How many keys the caller gave, and how many the server sees. */
  keys: number;
  padded: number;
  /** The time spent on hashing, until a lookup has reported it. */
  ms: number;
}

/** The bindings' sorts that need the key rules. They take a region before their keys. */
const RULED_SORTS = ["values", "members", "searches"];

export class Hashing {
  readonly #question: Question<Sort>;
  readonly #machine: Promise<Machine>;
  readonly #call: Call;
  readonly #reveal?: string;
  /** It starts at once, while the manifest is on its way. */
  readonly first: Promise<Hashed>;
  #ruled?: Promise<Hashed>;

  /** `reveal` is a number of bits and what they are of, as the bindings take them. */
  constructor(question: Question<Sort>, reveal: string | undefined, machine: Promise<Machine>, call: Call) {
    this.#reveal = reveal;
    this.#question = question;
    this.#machine = machine;
    this.#call = call;
    const { sort, keys } = question;
    const module = reveal || RULED_SORTS.includes(sort) ? "kinds" : "packed";
    this.first = this.#hash(module, reveal && sort === "keys" ? "values" : sort, keys.flat().map(String));
    // A failure shows where the hashes are awaited. Until then it must not count as unhandled.
    this.first.catch(() => {});
  }

  /** The question for a dataset. If the default module cannot read that, a key needs the rules that it lacks too. */
  for(needsKinds: boolean): Promise<Hashed> {
    if (!needsKinds || this.#reveal || this.#question.sort !== "keys") return this.first;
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
    const hashed: Hashed = {
      sort: this.#reveal ? `${sort} ${this.#reveal}` : sort,
      reveals: Boolean(this.#reveal),
      bytes: new Uint8Array(),
      keys: keys.length,
      padded: this.#padded,
      ms: 0,
    };
    const work = { ...this.#call, spent: (ms: number) => (hashed.ms = ms) };
    const machine = await this.#machine;
    await machine.load(module, this.#call);
    hashed.bytes = await machine.run(
      work,
      "hash",
      module,
      hashed.sort,
      RULED_SORTS.includes(sort) ? [region, ...texts] : texts,
      padTo,
    );
    return hashed;
  }
}
