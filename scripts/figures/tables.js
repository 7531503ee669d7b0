import { bytes, duration, rounded, title } from "./units.js";

/** @import { Comparison, Result } from "./measure.js" */

const LINKS = [
  { name: "Mobile", upMbit: 5, downMbit: 20, roundTripMs: 60 },
  { name: "Home", upMbit: 20, downMbit: 100, roundTripMs: 15 },
  { name: "Data centre", upMbit: 1000, downMbit: 1000, roundTripMs: 1 },
];
const DOLLARS_PER_CORE_HOUR = 0.0425;
const DOLLARS_PER_GB_SENT = 0.09;
/** The engines whose clients download a hint once. With the others, what moves once is an upload of keys. */
const HINTED = /simple|frodo|Chalamet|ipir-sp/;

/**
 * @param {string[]} heads
 * @param {string[][]} rows
 */
export function markdown(heads, rows) {
  const rule = heads.map((_, column) => (column === 0 ? "---" : "--:"));
  return [heads, rule, ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

/** @param {Result} result */
const name = (result) => `\`${result.engine}\``;
/** @param {Result} result */
const hintBytes = (result) => (HINTED.test(result.engine) ? result.setup_bytes : 0);

/**
 * A row for each engine, with a group of columns for each table that it serves.
 * @param {Comparison[]} comparisons
 * @param {string[]} heads
 * @param {(result: Result) => string[]} cells
 * @param {(tableBytes: number) => string[]} download the cells for fetching the whole table instead
 */
function sideBySide(comparisons, heads, cells, download) {
  const sizes = comparisons.map(({ records, recordBytes }) => records * recordBytes);
  const rows = (comparisons[0]?.results ?? []).map((first) => [
    name(first),
    ...comparisons.flatMap(({ results }) => {
      const result = results.find(({ engine }) => engine === first.engine);
      return result ? cells(result) : heads.map(() => "");
    }),
  ]);
  const allHeads = sizes.flatMap((size) => heads.map((head) => `${bytes(size)}: ${head.toLowerCase()}`));
  return markdown(["Engine", ...allHeads], [...rows, ["whole table", ...sizes.flatMap(download)]]);
}

/** @param {Comparison} comparison */
function figureTable(comparison) {
  const baseline = comparison.results.find(({ engine }) => engine === comparison.baseline);
  const row = (/** @type {Result} */ result) => {
    const time = (/** @type {(result: Result) => number} */ ms) =>
      baseline ? `${rounded(ms(result) / ms(baseline))}×` : duration(ms(result));
    return [
      name(result),
      bytes(result.upload_bytes),
      bytes(result.download_bytes),
      result.setup_bytes ? `${bytes(result.setup_bytes)} ${hintBytes(result) ? "hint" : "keys"}` : "",
      time(({ answer_ms }) => answer_ms),
      time(({ query_ms, decode_ms }) => query_ms + decode_ms),
      result.memory_bytes ? bytes(result.memory_bytes) : "",
      result.preprocess_ms ? time(({ preprocess_ms }) => preprocess_ms) : "",
    ];
  };
  const heads = ["Engine", "Query", "Answer", "Once", "Server", "Client", "Memory", "Build"];
  const unit = baseline ? `, with times as multiples of those of ${name(baseline)}` : "";
  return `**${title(comparison)}**${unit}\n\n${markdown(heads, comparison.results.map(row))}`;
}

/** @param {Comparison[]} comparisons */
export const figureTables = (comparisons) => comparisons.map(figureTable).join("\n\n");

/** @param {Comparison[]} comparisons */
export function responseTable(comparisons) {
  /** @type {(link: (typeof LINKS)[number], up: number, down: number) => number} */
  const exchangeMs = (link, up, down) => link.roundTripMs + (up / link.upMbit + down / link.downMbit) / 125;
  const cells = (/** @type {Result} */ result) =>
    LINKS.map((link) => {
      const workMs = result.query_ms + result.answer_ms + result.decode_ms;
      const laterMs = workMs + exchangeMs(link, result.upload_bytes, result.download_bytes);
      const onceMs = exchangeMs(link, result.setup_bytes - hintBytes(result), hintBytes(result));
      return result.setup_bytes ? `${duration(laterMs)} (${duration(laterMs + onceMs)})` : duration(laterMs);
    });
  const links = markdown(
    ["Link", "Up", "Down", "Round trip"],
    LINKS.map((link) => [link.name, `${link.upMbit} Mbit/s`, `${link.downMbit} Mbit/s`, `${link.roundTripMs} ms`]),
  );
  const heads = LINKS.map((link) => link.name);
  const download = (/** @type {number} */ size) => LINKS.map((link) => duration(exchangeMs(link, 0, size)));
  return `${links}\n\n${sideBySide(comparisons, heads, cells, download)}`;
}

/** @param {Comparison[]} comparisons */
export function costTable(comparisons) {
  /** @type {(serverMs: number, sent: number, sentOnce: number) => string[]} */
  const million = (serverMs, sent, sentOnce) =>
    [1, 100].map((lookups) => {
      const each =
        (serverMs / 3.6e6) * DOLLARS_PER_CORE_HOUR + ((sent + sentOnce / lookups) / 1e9) * DOLLARS_PER_GB_SENT;
      return `$${rounded(1e6 * each)}`;
    });
  const table = sideBySide(
    comparisons,
    ["1 a client", "100 a client"],
    (result) => million(result.answer_ms, result.download_bytes, hintBytes(result)),
    (size) => million(0, 0, size),
  );
  return `At $${DOLLARS_PER_CORE_HOUR} a core-hour and $${DOLLARS_PER_GB_SENT} a GB sent, with uploads free:\n\n${table}`;
}
