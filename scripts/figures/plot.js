import { bytes, duration, title } from "./units.js";

/** @import { Comparison, Result } from "./measure.js" */

const NAMES_WIDTH = 135;
const PANEL_WIDTH = 220;
const PANEL_GAP = 50;
const ROW_HEIGHT = 20;
const HEAD_HEIGHT = 52;
const FOOT_HEIGHT = 36;

/**
 * Each panel is a logarithmic axis. `first` adds what only a client's first lookup pays.
 * @type {{ name: string, unit: (value: number) => string, value: (result: Result) => number,
 *   first?: (result: Result) => number }[]}
 */
const PANELS = [
  {
    name: "Bytes a lookup (ring: the first lookup)",
    unit: bytes,
    value: (result) => result.upload_bytes + result.download_bytes,
    first: (result) => result.setup_bytes,
  },
  { name: "Server time", unit: duration, value: (result) => result.answer_ms },
  { name: "Client time", unit: duration, value: (result) => result.query_ms + result.decode_ms },
];

/** @type {(x: number, y: number, content: string, style?: string) => string} */
const text = (x, y, content, style = "") => `<text x="${x}" y="${y}" class="${style}">${content}</text>`;

/**
 * One panel of one table. Its axis spans `all`, so that the tables can be compared.
 * @param {(typeof PANELS)[number]} panel
 * @param {Result[]} results
 * @param {Result[]} all
 */
function drawPanel({ name, unit, value, first = () => 0 }, results, all) {
  const powers = all.flatMap((result) => [value(result), value(result) + first(result)]).map(Math.log10);
  const [low, high] = [Math.floor(Math.min(...powers)), Math.ceil(Math.max(...powers))];
  const x = (/** @type {number} */ at) => Math.round((PANEL_WIDTH * (Math.log10(at) - low)) / (high - low));
  const bottom = results.length * ROW_HEIGHT;
  const parts = [text(0, -8, name)];
  for (let power = low; power <= high; power++) {
    parts.push(`<path d="M${x(10 ** power)} 0V${bottom}"/>`);
    if (power % 2 === 0) parts.push(text(x(10 ** power), bottom + 14, unit(10 ** power), "tick"));
  }
  results.forEach((result, row) => {
    const y = (row + 0.5) * ROW_HEIGHT;
    parts.push(`<path d="M0 ${y}H${PANEL_WIDTH}"/>`);
    if (first(result)) parts.push(`<circle cx="${x(value(result) + first(result))}" cy="${y}" r="4" class="first"/>`);
    parts.push(`<circle cx="${x(value(result))}" cy="${y}" r="4.5"/>`);
  });
  return parts.join("\n");
}

/** @param {Comparison[]} comparisons */
export function plot(comparisons) {
  const all = comparisons.flatMap(({ results }) => results);
  const width = NAMES_WIDTH + PANELS.length * (PANEL_WIDTH + PANEL_GAP) - PANEL_GAP / 2;
  const parts = [];
  let height = 0;
  for (const comparison of comparisons) {
    const { results } = comparison;
    const top = height + HEAD_HEIGHT;
    parts.push(text(12, height + 22, title(comparison), "title"));
    parts.push(...results.map(({ engine }, row) => text(12, top + (row + 0.7) * ROW_HEIGHT, engine)));
    PANELS.forEach((panel, index) => {
      const left = NAMES_WIDTH + index * (PANEL_WIDTH + PANEL_GAP);
      parts.push(`<g transform="translate(${left} ${top})">\n${drawPanel(panel, results, all)}\n</g>`);
    });
    height = top + results.length * ROW_HEIGHT + FOOT_HEIGHT;
  }
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">
<title>Bytes, server time and client time of each engine, on logarithmic axes</title>
<style>
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.title { font-weight: 600; font-size: 14px }
.tick { font-size: 11px; fill: #59636e; text-anchor: middle }
path { stroke: #e1e5ea }
circle { fill: #0b5cad }
.first { fill: #fff; stroke: #b4530a; stroke-width: 2 }
</style>
<rect width="100%" height="100%" fill="#fff"/>
${parts.join("\n")}
</svg>
`;
}
