// The public methods, over the few operations that a real client and the testing stand-in each supply.
import { type Call, runCall } from "./call.js";
import type { Choice } from "./catalog.js";
import { UnaskedError } from "./errors.js";
import { KINDS, type Outcome, type Question, type Questions, type Sort } from "./questions.js";
import type { BatchOptions, Client, Dataset, DatasetInfo, KeyOptions, PasswordResult } from "./types.js";

export interface Source {
  ask<S extends Sort>(choice: Choice, question: Question<S>, call: Call): Promise<Outcome<S>[]>;
  preload(choice: Choice, call: Call): Promise<void>;
  list(call: Call): Promise<DatasetInfo[]>;
  close(): void;
}

const RECORD_KINDS = [...KINDS.keys, ...KINDS.indices, ...KINDS.members, ...KINDS.searches];
const ALL_KINDS = Object.values(KINDS).flat();

function text(value: unknown, what: string): string {
  if (typeof value !== "string") throw new UnaskedError("invalid-input", `${what} must be a string`);
  return value;
}

function whole(value: number, least: number, what: string): number {
  if (Number.isSafeInteger(value) && value >= least) return value;
  throw new UnaskedError("invalid-input", `${what} must be a whole number, at least ${least}`);
}

function list<T>(values: readonly T[], what: string): T[] {
  if (!Array.isArray(values)) throw new UnaskedError("invalid-input", `${what} must be an array`);
  return [...values];
}

const texts = (keys: readonly string[]) => list(keys, "keys").map((key) => text(key, "each key"));

/** The results, unless a key has none. */
function allOrError<T>(outcomes: (T | UnaskedError)[]): T[] {
  const missed = outcomes.flatMap((outcome, at) => (outcome instanceof UnaskedError ? [at] : []));
  const failure = outcomes.find((outcome) => outcome instanceof UnaskedError);
  if (failure) throw new UnaskedError(failure.code, failure.message, { missed, safeToRetry: failure.safeToRetry });
  return outcomes as T[];
}

function parseRecord<T>(json: string): T {
  try {
    if (json.startsWith("{")) return JSON.parse(json);
  } catch {
    // The parser's own error would quote the record.
  }
  throw new UnaskedError("invalid-answer", "a record is not the JSON it should be", { safeToRetry: false });
}

/** To 1, 2, 3 or 5 times a power of ten, as a dataset rounds its counts. */
function roundDown(count: number): number {
  const digits = String(count);
  return Number("0123355555"[Number(digits[0])]) * 10 ** (digits.length - 1);
}

/**
 * Applies a caller's threshold. A banned password, and a hit with no count, is breached at any threshold. So is a
 * rounded count that may have reached it.
 */
function threshold({ minCount = 1 }: { minCount?: number } = {}): (result: PasswordResult) => PasswordResult {
  whole(minCount, 0, "minCount");
  return (result) => {
    const least = result.rounded ? roundDown(minCount) : minCount;
    return result.banned ? result : { ...result, breached: result.breached && (result.count ?? least) >= least };
  };
}

/** For each password, the positions of the others like it. */
function reuse(passwords: string[]): number[][] {
  const positions = new Map<string, number[]>(passwords.map((password) => [password, []]));
  for (const [at, password] of passwords.entries()) positions.get(password)?.push(at);
  return passwords.map((password, at) => positions.get(password)?.filter((other) => other !== at) ?? []);
}

export function facade(source: Source): Client {
  function ask<S extends Sort>(
    sort: S,
    keys: Question<S>["keys"],
    name: string | undefined,
    options: BatchOptions & KeyOptions,
  ) {
    // The bindings take 32 bits, and refuse far less.
    const padTo = Math.min(whole(options.padTo ?? 1, 1, "padTo"), 2 ** 32 - 1);
    const region = options.region === undefined ? undefined : text(options.region, "region");
    return runCall(options, (call) => source.ask({ name, kinds: KINDS[sort] }, { sort, keys, padTo, region }, call));
  }

  async function askOne<S extends Sort>(sort: S, key: Questions[S]["key"], name?: string, options: KeyOptions = {}) {
    const [outcome] = await ask(sort, [key], name, options);
    if (outcome instanceof UnaskedError) throw outcome;
    return outcome as Questions[S]["result"];
  }

  function dataset(name?: string): Dataset {
    const get: Dataset["get"] = async (key, options) => askOne("keys", text(key, "the key"), name, options);
    const getText: Dataset["getText"] = async (key, options) => {
      const value = await get(key, options);
      return value && new TextDecoder("utf-8", { ignoreBOM: true }).decode(value);
    };
    return {
      get,
      getText,
      async getJson(key, options) {
        const json = await getText(key, options);
        try {
          return json === undefined ? undefined : JSON.parse(json.replace(/^\uFEFF/, ""));
        } catch {
          // The parser's own error would quote the value.
          throw new UnaskedError("invalid-input", "the value is not JSON; read it with getText", {
            safeToRetry: false,
          });
        }
      },
      getMany: async (keys, options = {}) => allOrError(await ask("keys", texts(keys), name, options)),
      has: async (key, options) => askOne("members", text(key, "the key"), name, options),
      hasMany: async (keys, options = {}) => allOrError(await ask("members", texts(keys), name, options)),
      hasEach: async (keys, options = {}) => ask("members", texts(keys), name, options),
      async search(words, options) {
        const { lines, complete } = await askOne("searches", text(words, "the words"), name, options);
        return { results: lines === "" ? [] : lines.split("\n").map((line) => parseRecord(line)), complete };
      },
      at: async (index, options) => askOne("indices", whole(index, 0, "the index"), name, options),
      preload: (options = {}) => runCall(options, (call) => source.preload({ name, kinds: RECORD_KINDS }, call)),
    };
  }

  return {
    async checkPassword(password, options) {
      const judge = threshold(options ?? {});
      return judge(await askOne("passwords", text(password, "the password"), options?.dataset, options));
    },
    async checkHash(hash, options) {
      const judge = threshold(options ?? {});
      return judge(await askOne("hashes", text(hash, "the hash"), options?.dataset, options));
    },
    async checkCredential(username, password, options) {
      const pair: [string, string] = [text(username, "the username"), text(password, "the password")];
      return { breached: await askOne("credentials", pair, options?.dataset, options) };
    },
    async audit(entries, options = {}) {
      const passwords = list(entries, "entries").map((entry) =>
        text(typeof entry === "object" ? entry?.password : entry, "each entry's password"),
      );
      const judge = threshold(options);
      const outcomes = await ask("passwords", passwords, options.dataset, options);
      const reused = reuse(passwords);
      return outcomes.map((outcome, at) => ({
        ...(outcome instanceof UnaskedError ? { error: outcome } : judge(outcome)),
        reusedWith: reused[at] ?? [],
      }));
    },
    dataset,
    preload(options = {}) {
      const choice = { name: options.dataset, kinds: options.dataset === undefined ? KINDS.passwords : ALL_KINDS };
      return runCall(options, (call) => source.preload(choice, call));
    },
    info: (options = {}) => runCall(options, (call) => source.list(call)),
    close: () => source.close(),
  };
}
