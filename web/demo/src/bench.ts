import { type CallOptions, type Client, type ClientOptions, createClient, type Lookup, type Progress } from "unasked";
import { element, find } from "./dom.js";
import { explainFailure } from "./failure.js";
import { formatBytes, formatNumber } from "./format.js";
import type { Comparison } from "./trace/comparison.js";
import { Trace } from "./trace/trace.js";

export interface Outcome {
  tone: "bad" | "warning" | "good" | "plain" | "error" | "busy";
  title: string;
  text: string;
  /** Shown below the verdict, outside the region that screen readers announce. */
  details?: Node;
  comparison?: Comparison;
}

/** How a run ended. `stopped` means that the visitor cancelled it, or began another. */
export type Run = { state: "answered"; lookups: Lookup[] } | { state: "failed" | "stopped" };

function describeProgress({ stage, done, total }: Progress): string {
  if (stage === "hint") return `Downloading a hint: ${formatBytes(done)} of ${formatBytes(total)}`;
  if (stage === "compute") return `Computing in your browser: step ${done} of ${total}`;
  return `${formatNumber(done)} of ${formatNumber(total)} answered`;
}

/** A panel where one lookup runs at a time: its result on one side, what the server saw on the other. */
export class Bench {
  readonly client: Client;
  readonly #trace: Trace;
  #running?: AbortController;
  #lookups: Lookup[] = [];

  constructor(
    readonly panel: HTMLElement,
    options: Pick<ClientOptions, "allowEngines"> = {},
  ) {
    this.#trace = new Trace(panel);
    this.client = createClient({
      ...options,
      url: new URL(".", location.href),
      onLookup: (lookup) => this.#lookups.push(lookup),
    });
  }

  async run(title: string, job: (options: CallOptions) => Promise<Outcome>): Promise<Run> {
    this.#running?.abort();
    this.#running = new AbortController();
    const { signal } = this.#running;
    const lookups: Lookup[] = [];
    this.#lookups = lookups;
    this.#trace.showEmpty("Waiting for the answer…");
    try {
      const outcome = await job({ signal, onProgress: this.#showBusy(title) });
      signal.throwIfAborted();
      this.#show(outcome);
      this.#trace.show(lookups, outcome.comparison);
      return { state: "answered", lookups };
    } catch (error) {
      if (signal.aborted) return { state: "stopped" };
      this.#show({ tone: "error", title: "Could not check", text: explainFailure(error) });
      this.#trace.showEmpty("No complete exchange to show.");
      return { state: "failed" };
    } finally {
      if (!signal.aborted) this.#running = undefined;
    }
  }

  /** Stops any lookup under way, and takes the verdict off the page. */
  clearResult() {
    if (this.#running) this.#trace.showEmpty("Stopped before the answer came.");
    this.#running?.abort();
    this.#running = undefined;
    this.#show(undefined);
  }

  #showBusy(title: string): (progress: Progress) => void {
    const box = this.#show({ tone: "busy", title, text: "" });
    const bar = element("progress", { ariaLabel: title });
    const cancel = element("button", { type: "button" }, "Cancel");
    cancel.addEventListener("click", () => {
      this.clearResult();
      this.#show({ tone: "plain", title: "Cancelled", text: "The lookup was stopped, so there is no result." });
      find(this.panel, "input").focus();
    });
    const text = find(box, "p");
    text.ariaLive = "off";
    box.append(bar, cancel);
    return (progress) => {
      text.textContent = describeProgress(progress);
      if (progress.total > 0) bar.value = progress.done / progress.total;
    };
  }

  #show(outcome: Outcome | undefined): HTMLElement {
    const box = element("div");
    if (outcome) {
      box.className = `verdict tone-${outcome.tone}`;
      box.append(element("strong", {}, outcome.title), element("p", {}, outcome.text));
    }
    find(this.panel, ".result").replaceChildren(box);
    this.panel.querySelector(".details")?.replaceChildren(outcome?.details ?? "");
    return box;
  }
}
