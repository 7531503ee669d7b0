// Who announces which IP addresses. RouteViews, DB-IP and the NRO, through ip-location-db, CC BY 4.0.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { NETWORK_COUNT } from "./catalog.mjs";

const { resolve } = createRequire(import.meta.url);

/**
 * Lines of `start,end,asn,name`. Only the name can hold a comma.
 * @param {"ipv4" | "ipv6"} family
 */
function rangeLines(family) {
  const text = readFileSync(resolve(`@ip-location-db/asn/asn-${family}.csv`), "utf8");
  return text.trimEnd().split("\n");
}

/** @param {string} ipv4 */
const toNumber = (ipv4) => ipv4.split(".").reduce((number, part) => 256 * number + Number(part), 0);

/**
 * Every IPv4 and IPv6 range of the networks that have the most IPv4 addresses, as CSV with no header.
 * The many small networks would take most of the build's time, and cover few addresses.
 */
export function largestNetworks() {
  const ipv4 = rangeLines("ipv4");
  /** @type {Map<string | undefined, number>} */
  const sizes = new Map();
  for (const line of ipv4) {
    const [start = "", end = "", asn] = line.split(",", 3);
    sizes.set(asn, (sizes.get(asn) ?? 0) + toNumber(end) - toNumber(start) + 1);
  }
  const largest = new Map([...sizes].sort(([, a], [, b]) => b - a).slice(0, NETWORK_COUNT));
  const kept = [...ipv4, ...rangeLines("ipv6")].filter((line) => largest.has(line.split(",", 3)[2]));
  return `${kept.join("\n")}\n`;
}
