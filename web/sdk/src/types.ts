import type { UnaskedError } from "./errors.js";

/** The engines of this release. Later releases may add more. */
export type EngineName =
  | "packed"
  | "simple"
  | "frodo"
  | "sealpir"
  | "mulpir"
  | "xpir"
  | "vectorized"
  | "gentry-ramzan"
  | "elgamal"
  | "damgard-jurik"
  | "download"
  | (string & {});

/** Where the WebAssembly files are: the address of their folder, or a function from a file's name to its address. */
export type WasmLocation = string | URL | ((file: string) => string | URL);

export interface ClientOptions {
  /** The server's address. In a page it may be relative. */
  url: string | URL;
  /** Used for every request to the server, in place of the global `fetch`. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /** Sent with every request to the server. */
  headers?: HeadersInit;
  /**
   * `true` computes in a Web Worker, and `false` on the calling thread. By default only slow work goes to a
   * worker: engines other than `packed`, batches, searches and the credential hash.
   */
  worker?: boolean;
  /** Needed only if you host the files of `unasked/wasm/` yourself. */
  wasmUrl?: WasmLocation;
  /**
   * A file of `unasked/wasm/`, compiled, for places that cannot compile one at run time, such as Cloudflare Workers. No
   * other file is then loaded. If it lacks the code for a dataset, the error names the one to import.
   */
  wasmModule?: WebAssembly.Module;
  /** Engines to accept beside `packed`, `simple`, `frodo` and `download`. */
  allowEngines?: readonly EngineName[];
  /** The key that `unasked build --sign-key` printed. Answers that it has not signed are then errors, as are expired ones. */
  publisherKey?: string;
  /**
   * Shows the server this many bits of each key's hash, up to 16, so that it scans only that share of its table. The
   * default is 0. A dataset that cannot take them is an error.
   */
  revealBits?: number;
  /** The hash that those bits are of. The default is `sha1`. For a table or a set, name its key rule. */
  revealOf?: "sha1" | "ntlm" | "text" | "fold-case" | "fold-accents" | "fold-both" | "email" | "phone" | "host";
  /** Called after each answered query, with its bytes and times. */
  onLookup?: (lookup: Lookup) => void;
}

export interface CallOptions {
  signal?: AbortSignal;
  /** A limit on the whole call. Without it, a call fails after 30 seconds with no progress. */
  timeoutMs?: number;
  onProgress?: (progress: Progress) => void;
}

export interface CheckOptions extends CallOptions {
  /** Needed only when the server has several datasets of the kind. */
  dataset?: string;
}

export interface PasswordOptions extends CheckOptions {
  /** A password that was seen fewer times is not `breached`, though its `count` is still given. */
  minCount?: number;
}

export interface BatchOptions extends CallOptions {
  /** Rounds the number of keys up to a multiple of this, so that the server sees only the rounded number. */
  padTo?: number;
}

export interface KeyOptions extends CallOptions {
  /** The country of phone numbers that have no `+`, such as `"GB"`. Without it they are errors. */
  region?: string;
}

export interface AuditOptions extends PasswordOptions, BatchOptions {}

export interface Progress {
  /**
   * `hint` counts bytes downloaded, `compute` the fraction of one slow step, `lookup` the keys answered, and `waiting`
   * the milliseconds of a pause for a rate limit or an outage.
   */
  stage: "hint" | "compute" | "lookup" | "waiting";
  done: number;
  total: number;
}

export interface PasswordResult {
  breached: boolean;
  /** How often it was seen, if it is breached and the source had counts. */
  count: number | null;
  /** Its 1-based line, if it is breached and the source was a plain list. */
  rank: number | null;
  /** Present only if the dataset's operator has banned it. It is then breached at any `minCount`. */
  banned?: true;
  /** Present only if `count` is rounded down, to 1, 2, 3 or 5 times a power of ten. */
  rounded?: true;
}

export interface CredentialResult {
  breached: boolean;
}

/** The audit of one entry: a result, or the reason that it was not checked. */
export type AuditResult = ((PasswordResult & { error?: undefined }) | { error: UnaskedError }) & {
  /** The positions of the other entries that have the same password. */
  reusedWith: number[];
};

/** A login from a password manager. Fields that the export lacks are empty. */
export interface VaultEntry {
  name: string;
  url: string;
  username: string;
  password: string;
  /** Where it starts in the export, from 1. */
  line: number;
}

/** A row that holds nothing to check: a note, a card, a passkey. */
export interface SkippedEntry extends Omit<VaultEntry, "password"> {
  reason: "no-password" | "sync-account" | "deleted" | (string & {});
}

export interface VaultExport {
  entries: VaultEntry[];
  skipped: SkippedEntry[];
}

export interface DatasetInfo {
  name: string;
  kind: "passwords" | "table" | "files" | "array" | "credentials" | "set" | "ranges" | "search" | (string & {});
  /** What a lookup asks with, on a set, on ranges, and on a table that has a key rule. */
  keys?: "text" | "host" | "url" | "email" | "phone" | "address" | "integer" | (string & {});
  /** On passwords, what it keeps of their counts. */
  counts?: "exact" | "rounded" | "none" | (string & {});
  /** On passwords that are kept as fingerprints, how often a safe one may read as breached. */
  falsePositives?: number;
  engine: EngineName;
  layout: string;
  records: number;
  /** The size of its table. */
  bytes: number;
  builtAt: Date;
  /** Changes whenever the data does. */
  version: string;
}

/** One query and its answer: what crossed the network, and where the time went. */
export interface Lookup {
  dataset: string;
  engine: EngineName;
  /** The body that the server received. */
  request: Uint8Array;
  /** The body that the server sent. */
  answer: Uint8Array;
  /** The blinded exchange that comes first on credentials and protected tables. */
  oprf?: { request: Uint8Array; answer: Uint8Array };
  /** Present only under `revealBits`: the start of the key's hash that the server saw, as a text of 0s and 1s. */
  revealed?: string;
  /** The sizes of the bodies above. */
  uploadBytes: number;
  downloadBytes: number;
  /** The hint or directory downloaded, or keys uploaded since the last lookup on this dataset. Usually 0. */
  setupBytes: number;
  /** Hashing the key and encrypting the query. */
  queryMs: number;
  /** Waiting for the server, less `serverMs`. */
  networkMs: number;
  /** From the `Server-Timing` header; null if a proxy removed it. */
  serverMs: number | null;
  /** Checking and decrypting the answer. */
  decodeMs: number;
  /** The sum of the four times. */
  totalMs: number;
}

export interface SearchResult<T = Record<string, unknown>> {
  /** Up to ten records, the best first. Each has the columns that the build's `--show` named. */
  results: T[];
  /** False if a long list was cut short, so that better records may be missing. */
  complete: boolean;
}

/** A table, a folder of files, an array, a set, ranges or a search. An absent key gives `undefined`; a failure rejects. */
export interface Dataset {
  /** On ranges, the key is an IP address or an integer. */
  get(key: string, options?: KeyOptions): Promise<Uint8Array | undefined>;
  getText(key: string, options?: KeyOptions): Promise<string | undefined>;
  getJson<T = unknown>(key: string, options?: KeyOptions): Promise<T | undefined>;
  /** The values in the order of `keys`. The traffic depends only on how many keys there are. */
  getMany(keys: readonly string[], options?: BatchOptions & KeyOptions): Promise<(Uint8Array | undefined)[]>;
  /** Whether a set has a key, or a host or a folder that covers it. */
  has(key: string, options?: KeyOptions): Promise<boolean>;
  hasMany(keys: readonly string[], options?: BatchOptions & KeyOptions): Promise<boolean[]>;
  /** As `hasMany`, but a key that fails, such as a mistyped phone number, has an error in its place. */
  hasEach(keys: readonly string[], options?: BatchOptions & KeyOptions): Promise<(boolean | UnaskedError)[]>;
  /** The best records that have all of up to 8 words. The last may be the start of a word. */
  search<T = Record<string, unknown>>(words: string, options?: CallOptions): Promise<SearchResult<T>>;
  /** The record at a 0-based position of an array. */
  at(index: number, options?: CallOptions): Promise<Uint8Array | undefined>;
  /** Fetches and computes ahead what the next lookup needs. */
  preload(options?: CallOptions): Promise<void>;
}

export interface Client {
  checkPassword(password: string, options?: PasswordOptions): Promise<PasswordResult>;
  /** The same for a password's SHA-1 or NTLM hash, in hex. It rejects a kind that the dataset does not hold. */
  checkHash(hash: string, options?: PasswordOptions): Promise<PasswordResult>;
  checkCredential(username: string, password: string, options?: CheckOptions): Promise<CredentialResult>;
  /** One result for each entry, in order. The results hold no password. */
  audit(entries: readonly (string | { password: string })[], options?: AuditOptions): Promise<AuditResult[]>;
  /** The name may be left out when the server has only one dataset that the call can use. */
  dataset(name?: string): Dataset;
  /** Fetches and computes ahead what the next lookup needs: by default, the next `checkPassword`. */
  preload(options?: CheckOptions): Promise<void>;
  info(options?: CallOptions): Promise<DatasetInfo[]>;
  /** Stops the worker and wipes secrets. The client starts afresh if it is used again. */
  close(): void;
}
