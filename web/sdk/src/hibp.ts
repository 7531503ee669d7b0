// A drop-in for `pwnedPassword` of the npm package `hibp`.
import { createClient, UnaskedError } from "./index.js";
import type { CheckOptions, Client } from "./types.js";

export interface PwnedPasswordOptions extends CheckOptions {
  /** The Unasked server. By default, the page's own origin. */
  baseUrl?: string;
  /** A client to use, in place of `baseUrl`. */
  client?: Client;
  /** A limit on the whole call. Without it, or with 0, a call fails after 30 seconds with no progress. */
  timeoutMs?: number;
  /** Ignored: every check has the same size already. */
  addPadding?: boolean;
  /** Ignored: it would tell one client from another. */
  userAgent?: string;
}

const clients = new Map<string, Client>();

function clientFor(baseUrl: string | undefined): Client {
  if (baseUrl === undefined && !globalThis.location) {
    throw new UnaskedError("invalid-input", "outside a page, set baseUrl to the address of an Unasked server");
  }
  const url = baseUrl ?? "/";
  const client = clients.get(url) ?? createClient({ url });
  clients.set(url, client);
  return client;
}

/**
 * How often the password was seen: 0 if never, and 1 if it is on a list that has no counts. A banned password gets a
 * number above any threshold.
 */
export async function pwnedPassword(password: string, options: PwnedPasswordOptions = {}): Promise<number> {
  const client = options.client ?? clientFor(options.baseUrl);
  // hibp takes a number as its digits, and a parsed JSON body may well hold one.
  const text = typeof password === "number" ? String(password) : password;
  const timeoutMs = options.timeoutMs || undefined;
  const { breached, count, banned } = await client.checkPassword(text, { ...options, timeoutMs });
  return breached ? (count ?? (banned ? Number.MAX_SAFE_INTEGER : 1)) : 0;
}
