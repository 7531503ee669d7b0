import type { Lookup } from "unasked";
import { element, find } from "../dom.js";
import { formatBytes, formatCount, formatTime } from "../format.js";
import type { Comparison } from "./comparison.js";
import { drawBytes } from "./pixels.js";

const PICTURES = [
  { selector: ".query", body: "request", colour: [110, 231, 194] },
  { selector: ".answer", body: "answer", colour: [147, 197, 253] },
] as const;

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
    this.showEmpty();
  }

  showEmpty(note = "Nothing yet. Run a lookup.") {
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
      this.showEmpty("No query was sent.");
      return;
    }
    this.#root.classList.remove("empty");
    this.#write(".trace-extras", describeExtras(lookups));
    this.#showTimes(lookups);
    this.#showComparison(comparison, last.revealed);
    const pictures = PICTURES.map(({ selector, body, colour }) => {
      const figure = find(this.#root, selector);
      figure.style.flexGrow = String(last[body].length);
      find(figure, "b").textContent = formatBytes(total(lookups, (lookup) => lookup[body].length));
      return { canvas: find<HTMLCanvasElement>(figure, "canvas"), bytes: last[body], colour };
    });
    // Last, since a picture takes the shape of the room that is left for it.
    const drawnWhole = pictures.map(({ canvas, bytes, colour }) => drawBytes(canvas, bytes, colour));
    const whole = !drawnWhole.includes(false) && lookups.length === 1;
    this.#write(".trace-note", whole ? "The real bytes, a pixel each" : "A part of the real bytes, a pixel each");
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

  #showComparison(comparison: Comparison | undefined, revealed?: string) {
    const bits = revealed ? `${revealed.length} bits: ${revealed}` : "0 bits";
    this.#write(".ours code", comparison ? bits : "–");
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
    lookups.length > 1 && `Summed over ${formatCount(lookups.length, "request")}.`,
    blinded > 0 && `Before it, a blinded exchange of ${formatBytes(blinded)}.`,
    setup > 0 && `Once, ${formatBytes(setup)} of hint, directory or keys.`,
  ]
    .filter(Boolean)
    .join(" ");
}
