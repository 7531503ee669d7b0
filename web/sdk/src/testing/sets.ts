// The stand-in's sets. They follow the key rules in all but rare spellings, and know no national phone numbers.
import { UnaskedError } from "../errors.js";

export interface TestSet {
  keys: "text" | "host" | "url" | "email" | "phone";
  entries: readonly string[];
}

export const invalidKey = (message: string) => new UnaskedError("invalid-input", message, { safeToRetry: false });

function unescaped(text: string): string {
  const once = text.replace(/%([\da-f]{2})/gi, (_, digits) => String.fromCharCode(Number.parseInt(digits, 16)));
  return once === text ? text : unescaped(once);
}

function parseUrl(text: string): { labels: string[]; path: string; query: string } {
  let url: URL;
  try {
    url = new URL(`http://${text.trim().replace(/^([a-z][a-z\d+.-]*:)?\/\//i, "")}`);
  } catch {
    throw invalidKey("the key is not a host or a URL");
  }
  const isAddress = /^[\d.]+$|^\[/.test(url.hostname);
  const labels = isAddress ? [url.hostname] : url.hostname.split(".").filter(Boolean);
  return { labels, path: unescaped(url.pathname).replace(/\/+/g, "/"), query: unescaped(url.search) };
}

/** A key's one spelling, and then each entry that would cover it. */
function spellings(key: string, rule: TestSet["keys"]): string[] {
  if (rule === "text") return [key.trim().normalize("NFC")];
  if (rule === "email") return [key.trim().normalize("NFC").toLowerCase()];
  if (rule === "phone") {
    const number = key.replace(/\(0\)|[\s().-]/g, "").replace(/^00/, "+");
    if (!/^\+[1-9]\d{6,14}$/.test(number)) throw invalidKey("the test client takes only numbers with a calling code");
    return [number];
  }
  const { labels, path, query } = parseUrl(key);
  const suffixes = labels.map((_, at) => labels.slice(at).join("."));
  if (rule === "host") return suffixes;
  const hosts = [labels.join("."), ...suffixes.slice(-5, -1)];
  const folders = [...path.matchAll(/\//g)].slice(0, 4).map(({ index }) => path.slice(0, index + 1));
  return hosts.flatMap((host) => [path + query, path, ...folders].map((rest) => host + rest));
}

export function has({ keys, entries }: TestSet, key: string): boolean {
  const listed = new Set(entries.map((entry) => spellings(entry, keys)[0]));
  return spellings(key, keys).some((spelling) => listed.has(spelling));
}
