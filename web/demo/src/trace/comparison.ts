import { formatCount } from "../format.js";

/** What a lookup kept private, and what a k-anonymity API would have been sent in its place. */
export interface Comparison {
  hidden: string;
  revealed: string;
  consequence: string;
}

const PREFIX_DIGITS = 5;
const PREFIX_BITS = 4 * PREFIX_DIGITS;

/** The start of a SHA-1 hash, as Pwned Passwords takes it. A page on plain HTTP has no `crypto.subtle`. */
async function describePrefix(text: string): Promise<string> {
  if (!isSecureContext) return `${PREFIX_BITS} bits`;
  const digest = new DataView(await crypto.subtle.digest("SHA-1", new TextEncoder().encode(text)));
  const prefix = digest.getUint32(0) >>> (32 - PREFIX_BITS);
  return `${PREFIX_BITS} bits: ${prefix.toString(16).padStart(PREFIX_DIGITS, "0").toUpperCase()}`;
}

export const comparePassword = async (password: string, revealedBits: number): Promise<Comparison> => ({
  hidden:
    revealedBits > 0
      ? `The start of its hash, as you chose. One password in ${2 ** revealedBits} has the same.`
      : "Every password gives a query of this size, and never the same one twice.",
  revealed: await describePrefix(password),
  consequence: "The start of its hash. That narrows a million common passwords down to about one.",
});

export const compareVault = (distinctPasswords: number): Comparison => ({
  hidden: "Only the vault’s size shows, rounded up. Not how many matched, nor which repeat.",
  revealed: formatCount(PREFIX_BITS * distinctPasswords, "bit"),
  consequence: "20 bits of each password’s hash. Together they are a fingerprint of your vault.",
});

export const compareUsername = (): Comparison => ({
  hidden: "Nothing of the username or the password, and nothing of the result.",
  revealed: "20 to 26 bits",
  consequence: "The start of your username’s hash, the same at every visit. Enough to confirm a guess.",
});

export const compareKey = async (key: string): Promise<Comparison> => ({
  hidden: "Every key gives a query of this size, whether the table has it or not.",
  revealed: await describePrefix(key),
  consequence: "The start of its hash. In a table of this size, that usually singles it out.",
});

export const compareSearch = (): Comparison => ({
  hidden: "Every search makes two requests of this total size, whatever its words and whatever it finds.",
  revealed: `${PREFIX_BITS} bits a word`,
  consequence: "The start of each word’s hash. In a dictionary, that usually singles it out.",
});

export const compareUrl = (): Comparison => ({
  hidden: "Every URL gives a query of this size, however long it is, and listed or not.",
  revealed: "32 bits a hash",
  consequence: "The start of the hashes of its site and path, as in Safe Browsing. Enough to confirm a guess.",
});

export const compareAddress = (): Comparison => ({
  hidden: "Every address gives a query of this size, IPv4 or IPv6, in a range or not.",
  revealed: "24 to 48 bits",
  consequence: "The start of the address. That is nearly always enough to name its network.",
});
