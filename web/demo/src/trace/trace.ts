import type { Lookup } from "unasked";
import { element, find } from "../dom.js";
import { formatBytes, formatCount, formatTime } from "../format.js";
import type { Comparison } from "./comparison.js";
import { type Colour, drawBytes } from "./pixels.js";

const QUERY_COLOUR: Colour = [110, 231, 194];
const ANSWER_COLOUR: Colour = [147, 197, 253];
/** Past this, a byte would be smaller than a pixel of the screen. */
const MOST_BYTES_DRAWN = 64 * 1024;
/** About the width over the height of the two pictures together. */
const ASPECT = 3.6;

const STAGES = [
  ["Encrypt", "client", "queryMs"],
  ["Network", "network", "networkMs"],
  ["Server", "server", "serverMs"],
  ["Decrypt", "client", "decodeMs"],
] as const;

export const total = (lookups: Lookup[], of: (lookup: Lookup) => number | null | undefined) =>
  lookups.reduce((sum, lookup) => sum + (of(lookup) ?? 0), 0);

/** "What the server saw": the bodies that crossed the network, and where the time went. */
export class Trace {
  readonly #root: HTMLElement;

  constructor(panel: HTMLElement) {
    panel.append(find<HTMLTemplateElement>(document, "#trace").content.cloneNode(true));
    this.#root = find(panel, ".trace");
    this.showEmpty("Nothing yet. Run a lookup.");
  }

  showEmpty(note: string) {
    this.#root.classList.add("empty");
    this.#write(".trace-note", note);
    this.#write(".trace-extras", "");
    for (const figure of this.#root.querySelectorAll("figure")) {
      figure.style.flexGrow = "";
      find(figure, "b").textContent = "";
      find<HTMLCanvasElement>(figure, "canvas").width = 1;
    }
    this.#showTimes([]);
    this.#showComparison(undefined);
  }

  show(lookups: Lookup[], comparison: Comparison | undefined) {
    const last = lookups.at(-1);
    if (!last) {
      this.showEmpty("Nothing was sent.");
      return;
    }
    this.#root.classList.remove("empty");
    const bytes = last.request.length + last.answer.length;
    const share = Math.min(1, MOST_BYTES_DRAWN / bytes);
    const rows = Math.ceil(Math.sqrt((bytes * share) / ASPECT));
    const pictures = [
      [".query", "request", QUERY_COLOUR],
      [".answer", "answer", ANSWER_COLOUR],
    ] as const;
    for (const [selector, body, colour] of pictures) {
      const figure = find(this.#root, selector);
      const drawn = last[body].subarray(0, Math.ceil(last[body].length * share));
      drawBytes(find(figure, "canvas"), drawn, rows, colour);
      figure.style.flexGrow = String(last[body].length);
      find(figure, "b").textContent = formatBytes(total(lookups, (lookup) => lookup[body].length));
    }
    const whole = share === 1 && lookups.length === 1;
    this.#write(".trace-note", whole ? "The real bytes, a pixel each" : "A part of the real bytes, a pixel each");
    this.#write(".trace-extras", describeExtras(lookups));
    this.#showTimes(lookups);
    this.#showComparison(comparison);
  }

  #showTimes(lookups: Lookup[]) {
    const stages = STAGES.map(([label, place, field]) => {
      const ms = total(lookups, (lookup) => lookup[field]);
      const known = lookups.some((lookup) => lookup[field] !== null);
      const segment = element("span", { className: place });
      segment.style.flexGrow = String(1000 * ms);
      const time = element("dd", {}, known ? formatTime(ms) : "–");
      return { segment, legend: element("div", {}, element("dt", { className: place }, label), time) };
    });
    find(this.#root, ".timeline").replaceChildren(...stages.map((stage) => stage.segment));
    find(this.#root, ".times").replaceChildren(...stages.map((stage) => stage.legend));
  }

  #showComparison(comparison: Comparison | undefined) {
    this.#write(".ours code", comparison ? "0 bits" : "–");
    this.#write(".ours p", comparison?.hidden ?? "");
    this.#write(".theirs code", comparison?.revealed ?? "–");
    this.#write(".theirs p", comparison?.consequence ?? "");
  }

  #write(selector: string, text: string) {
    find(this.#root, selector).textContent = text;
  }
}

/** The traffic that the two pictures leave out. */
function describeExtras(lookups: Lookup[]): string {
  const blinded = total(lookups, ({ oprf }) => oprf && oprf.request.length + oprf.answer.length);
  const setup = total(lookups, (lookup) => lookup.setupBytes);
  return [
    lookups.length > 1 && `Summed over ${formatCount(lookups.length, "query", "queries")}.`,
    blinded > 0 && `Before it, a blinded exchange of ${formatBytes(blinded)}.`,
    setup > 0 && `Once, ${formatBytes(setup)} of hint or keys.`,
  ]
    .filter(Boolean)
    .join(" ");
}
