// A client with no server and no WebAssembly, for the unit tests of code that uses the SDK.
import type { Choice } from "./catalog.js";
import { type ErrorCode, UnaskedError } from "./errors.js";
import { facade } from "./facade.js";
import type { Outcome, Questions, Sort } from "./questions.js";
import { valueAt } from "./testing/ranges.js";
import { search } from "./testing/search.js";
import { has, type TestSet } from "./testing/sets.js";
import type { Client, DatasetInfo, PasswordResult } from "./types.js";

export type { TestSet };

/** Text, bytes, or anything else, which is stored as JSON. */
export type TestValue = unknown;

export interface TestData {
  /** A list, commonest first, gives ranks. An object from password to count gives counts. */
  passwords?: readonly string[] | Readonly<Record<string, number>>;
  /** Passwords that are breached at any threshold. Their variants are not added. */
  banned?: readonly string[];
  /** From a hash in hex to its count. `checkHash` also knows the SHA-1 of each password above. */
  hashes?: Readonly<Record<string, number>>;
  credentials?: readonly { username: string; password: string }[];
  /** By name: an object is a table, and a list is an array. */
  datasets?: Readonly<Record<string, Readonly<Record<string, TestValue>> | readonly TestValue[]>>;
  /** By name: a list of texts, or entries under a key rule. */
  sets?: Readonly<Record<string, readonly string[] | TestSet>>;
  /** By name: an object from `"192.0.2.0/24"` or `"first-last"` to a value. */
  ranges?: Readonly<Record<string, Readonly<Record<string, TestValue>>>>;
  /** By name: the records, the best first. Each is found by all of its fields. */
  searches?: Readonly<Record<string, readonly object[]>>;
}

export interface TestClient extends Client {
  /** Makes every call fail with this code, until it is called with none. */
  failWith(code?: ErrorCode): void;
}

/** The count that a real dataset gives a banned password. */
const BANNED_COUNT = 2 ** 48 - 1;

const tidy = (key: string) => key.trim().normalize("NFC");

function toBytes(value: TestValue): Uint8Array | undefined {
  if (value === undefined) return undefined;
  if (value instanceof Uint8Array) return new Uint8Array(value);
  return new TextEncoder().encode(typeof value === "string" ? value : JSON.stringify(value));
}

async function sha1(password: string): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-1", new TextEncoder().encode(password));
  return Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function createTestClient(data: TestData = {}): TestClient {
  const {
    passwords = [],
    banned = [],
    hashes = {},
    credentials = [],
    datasets = {},
    ranges = {},
    searches = {},
  } = data;
  const sets = Object.entries(data.sets ?? {}).map(([name, set]): [string, TestSet] => [
    name,
    Array.isArray(set) ? { keys: "text", entries: set } : (set as TestSet),
  ]);
  const named: Record<string, object> = { ...datasets, ...Object.fromEntries(sets), ...ranges, ...searches };
  let failure: ErrorCode | undefined;

  function list(): DatasetInfo[] {
    if (failure) throw new UnaskedError(failure, "the test client was told to fail");
    const describe = (name: string, kind: string, records: object): DatasetInfo => {
      const fixed = { engine: "packed", layout: "buckets", bytes: 0, builtAt: new Date(0), version: "test" };
      return { name, kind, records: Object.keys(records).length, ...fixed };
    };
    return [
      describe("passwords", "passwords", passwords),
      describe("credentials", "credentials", credentials),
      ...Object.entries(datasets).map(([name, data]) => describe(name, Array.isArray(data) ? "array" : "table", data)),
      ...sets.map(([name, { keys, entries }]) => ({ ...describe(name, "set", entries), keys })),
      ...Object.entries(ranges).map(([name, data]) => describe(name, "ranges", data)),
      ...Object.entries(searches).map(([name, data]) => describe(name, "search", data)),
    ];
  }

  /** Any name will do for passwords and credentials, as there is one list of each. */
  function find({ name, kinds }: Choice): DatasetInfo {
    const [first, second] = list().filter(
      (info) => kinds.includes(info.kind) && (info.name === (name ?? info.name) || !(info.name in named)),
    );
    if (!first) throw new UnaskedError("dataset-not-found", `the test client has no such ${kinds[0]} dataset`);
    if (second && name === undefined) throw new UnaskedError("dataset-ambiguous", "name the dataset");
    return first;
  }

  function checkPassword(password: string): PasswordResult {
    if (banned.includes(password)) {
      return { breached: true, count: Array.isArray(passwords) ? null : BANNED_COUNT, rank: null, banned: true };
    }
    const rank = Array.isArray(passwords) ? passwords.indexOf(password) + 1 : 0;
    const count = Array.isArray(passwords) ? 0 : new Map(Object.entries(passwords)).get(password);
    return { breached: Boolean(rank || count), count: count || null, rank: rank || null };
  }

  async function checkHash(hash: string): Promise<PasswordResult> {
    if (!/^[0-9a-f]{32}([0-9a-f]{8})?$/.test(hash)) {
      throw new UnaskedError("invalid-input", "a hash has 40 hex digits (SHA-1) or 32 (NTLM)");
    }
    if (hash.length === 32 && !Object.keys(hashes).some((known) => known.length === 32)) {
      throw new UnaskedError("invalid-input", "the test client has no NTLM hashes", { safeToRetry: false });
    }
    for (const password of [...banned, ...(Array.isArray(passwords) ? passwords : Object.keys(passwords))]) {
      if ((await sha1(password)) === hash) return checkPassword(password);
    }
    const count = Object.entries(hashes).find(([known]) => known.toLowerCase() === hash)?.[1];
    return { breached: Boolean(count), count: count || null, rank: null };
  }

  const answers: {
    [S in Sort]: (key: Questions[S]["key"], records: object, kind: string) => Outcome<S> | Promise<Outcome<S>>;
  } = {
    passwords: checkPassword,
    hashes: (hash) => checkHash(hash.toLowerCase()),
    credentials: ([username, password]) =>
      credentials.some(
        (known) => known.password === password && tidy(known.username).toLowerCase() === tidy(username).toLowerCase(),
      ),
    keys: (key, records, kind) =>
      toBytes(
        kind === "ranges"
          ? valueAt(records, key)
          : Object.entries(records).find(([known]) => tidy(known) === tidy(key))?.[1],
      ),
    members: (key, set) => has(set as TestSet, key),
    searches: (words, records) => search(records as object[], words),
    indices: (index, records) => toBytes(Object.values(records)[index]),
  };

  const client = facade({
    async ask(choice, { sort, keys }, call) {
      const { name, kind } = find(choice);
      call.progress({ stage: "lookup", done: keys.length, total: keys.length });
      const answer = async (key: (typeof keys)[number]) => answers[sort](key, named[name] ?? {}, kind);
      // A key that its rule refuses fails alone, as it does on a real dataset.
      const failAlone = (error: unknown) => (error instanceof UnaskedError ? error : Promise.reject(error));
      return Promise.all(keys.map((key) => answer(key).catch(failAlone)));
    },
    preload: async (choice) => void find(choice),
    list: async () => list(),
    close() {},
  });
  return {
    ...client,
    failWith(code) {
      failure = code;
    },
  };
}
