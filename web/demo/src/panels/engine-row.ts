import type { Run } from "../bench.js";
import { element } from "../dom.js";
import { formatBytes, formatTime } from "../format.js";
import { total } from "../trace/trace.js";

type Scale = readonly [least: number, most: number];
const BYTES_SCALE: Scale = [256, 4 * 1024 ** 2];
const TIME_SCALE: Scale = [1, 60_000];

function bar(value: number, [least, most]: Scale): HTMLElement {
  const fill = element("span", { className: "bar" });
  const share = Math.log(value / least) / Math.log(most / least);
  fill.style.width = `${100 * Math.min(1, Math.max(0.02, share))}%`;
  return fill;
}

/** One engine's line of the chart. */
export class EngineRow {
  readonly engine: string;
  readonly hasHint: boolean;
  readonly element: HTMLElement;
  readonly button: HTMLElement;
  readonly #traffic = element("td", {}, "–");
  readonly #time = element("td", {}, "–");
  #runs = 0;

  constructor({ name, trait, hasHint = false }: { name: string; trait: string; hasHint?: boolean }) {
    this.engine = name;
    this.hasHint = hasHint;
    this.button = element("button", { type: "button" }, name);
    const heading = element("th", { scope: "row" }, this.button, element("small", {}, trait));
    this.element = element("tr", {}, heading, this.#traffic, this.#time);
    this.select(false);
  }

  select(selected: boolean) {
    this.button.setAttribute("aria-pressed", String(selected));
  }

  /** Gives the function that shows how the run ended, unless a later run has taken the row. */
  showRunning(): (run: Run, setupBytes: number) => void {
    const mine = ++this.#runs;
    this.#showText("Running…");
    return (run, setupBytes) => {
      if (mine === this.#runs) this.#show(run, setupBytes);
    };
  }

  /** Only an engine's first lookup pays for the setup, but it belongs in the comparison. */
  #show(run: Run, knownSetupBytes: number) {
    if (run.state !== "answered") {
      this.#showText(run.state === "failed" ? "Failed" : "–");
      return;
    }
    const bytes = total(run.lookups, (lookup) => lookup.uploadBytes + lookup.downloadBytes);
    const ms = total(run.lookups, (lookup) => lookup.totalMs);
    const setupBytes = knownSetupBytes || total(run.lookups, (lookup) => lookup.setupBytes);
    const setup = setupBytes > 0 ? element("small", {}, `+ ${formatBytes(setupBytes)} once`) : "";
    if (run.lookups.length === 0) {
      // The `download` engine reads its own copy of the table, so there is no exchange to measure.
      this.#traffic.replaceChildren("No query ", setup);
      return;
    }
    this.#traffic.replaceChildren(`${formatBytes(bytes)} `, setup, bar(bytes, BYTES_SCALE));
    this.#time.replaceChildren(formatTime(ms), bar(ms, TIME_SCALE));
  }

  #showText(text: string) {
    this.#traffic.textContent = text;
    this.#time.textContent = "–";
  }
}
