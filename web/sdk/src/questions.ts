// The one list of what a caller can ask. A new sort of question gets an entry here and a method in the facade.
import type { UnaskedError } from "./errors.js";
import type { PasswordResult } from "./types.js";

/** What each sort of question asks with, and gets. */
export interface Questions {
  passwords: { key: string; result: PasswordResult };
  hashes: { key: string; result: PasswordResult };
  credentials: { key: [username: string, password: string]; result: boolean };
  keys: { key: string; result: Uint8Array | undefined };
  indices: { key: number; result: Uint8Array | undefined };
  members: { key: string; result: boolean };
  /** The results are JSON objects, one to a line. */
  searches: { key: string; result: { lines: string; complete: boolean } };
}
export type Sort = keyof Questions;

/** The kinds of dataset that take each sort. */
export const KINDS: Record<Sort, string[]> = {
  passwords: ["passwords"],
  hashes: ["passwords"],
  credentials: ["credentials"],
  keys: ["table", "files", "ranges"],
  indices: ["array"],
  members: ["set"],
  searches: ["search"],
};

export interface Question<S extends Sort> {
  sort: S;
  keys: Questions[S]["key"][];
  padTo: number;
  /** Where to read phone numbers that have no calling code. */
  region?: string;
}

/** An error in a key's place means that the key has no result. */
export type Outcome<S extends Sort> = Questions[S]["result"] | UnaskedError;
