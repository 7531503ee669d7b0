// The stand-in's ranges.
import { invalidKey } from "./sets.js";

/** Where IPv6 maps IPv4. */
const IPV4 = 0xffffn << 32n;

function point(text: string): bigint {
  if (/^-?\d+$/.test(text)) return BigInt(text);
  try {
    const host = new URL(`http://[${text.includes(":") ? text : `::ffff:${text}`}]`).hostname.slice(1, -1);
    const [head = [], tail = []] = host.split("::").map((half) => half.split(":").filter(Boolean));
    const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill("0"), ...tail];
    return BigInt(`0x${groups.map((group) => group.padStart(4, "0")).join("")}`);
  } catch {
    throw invalidKey("the key is not an IP address or a whole number");
  }
}

function ends(range: string): [bigint, bigint] {
  const [address = "", bits] = range.split("/");
  if (bits === undefined) {
    const [first = "", last = first] = range.split(/(?<=\w|:)\s*-\s*/);
    return [point(first), point(last)];
  }
  const spare = (1n << BigInt((address.includes(":") ? 128 : 32) - Number(bits))) - 1n;
  return [point(address) & ~spare, point(address) | spare];
}

/** The value of the narrowest range that holds a key, and of equal ones the later. */
export function valueAt(ranges: object, key: string): unknown {
  const at = point(key.trim());
  const isIpv4 = (point: bigint) => point >> 32n === IPV4 >> 32n;
  let best: { width: bigint; value: unknown } | undefined;
  for (const [range, value] of Object.entries(ranges)) {
    const [first, last] = ends(range);
    const holds = first <= at && at <= last && (isIpv4(first) || !isIpv4(at));
    if (holds && (!best || last - first <= best.width)) best = { width: last - first, value };
  }
  return best?.value;
}
