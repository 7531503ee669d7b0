import { type CallOptions, type Client, type ClientOptions, createClient, type Lookup } from "unasked";
import { BusyBox } from "./busy-box.js";
import { element, find } from "./dom.js";
import { explainFailure } from "./failure.js";
import type { Comparison } from "./trace/comparison.js";
import { Trace } from "./trace/trace.js";

export interface Outcome {
  tone: "bad" | "warning" | "good" | "plain" | "error";
  title: string;
  text: string;
  /** Shown below the verdict, outside the region that screen readers announce. */
  details?: Node;
  comparison?: Comparison;
}

/** How a run ended. `stopped` means that the visitor cancelled it, or began another. */
export type Run = { state: "answered"; lookups: Lookup[] } | { state: "failed" | "stopped" };

interface RunOptions {
  /** The panel stays busy afterwards, since the caller starts another run at once. */
  moreFollow?: boolean;
  /** What to tell the visitor if the SDK refuses the question. */
  invalidInput?: string;
}

/** The address of the server, which also serves this page. `fetch` refuses one that holds a username or password. */
export const serverUrl = new URL(".", location.origin + location.pathname);

/** A panel where one lookup runs at a time: its result on one side, what the server saw on the other. */
export class Bench {
  readonly client: Client;
  /** The controls that began the last lookup. The focus goes back there when the busy box leaves. */
  controls: HTMLElement;
  readonly #trace: Trace;
  readonly #result: HTMLElement;
  readonly #busy = new BusyBox(() => this.#cancel());
  #running?: AbortController;
  #lookups: Lookup[] = [];

  constructor(
    readonly panel: HTMLElement,
    options: Pick<ClientOptions, "allowEngines" | "fetch"> = {},
  ) {
    this.controls = panel;
    this.#trace = new Trace(panel);
    this.#result = find(panel, ".result");
    this.client = this.makeClient(options);
  }

  /** A client whose lookups this panel shows. */
  makeClient(options: Partial<ClientOptions>): Client {
    return createClient({ ...options, url: serverUrl, onLookup: (lookup) => this.#lookups.push(lookup) });
  }

  async run(
    title: string,
    job: (options: CallOptions) => Promise<Outcome>,
    { moreFollow, invalidInput }: RunOptions = {},
  ): Promise<Run> {
    this.#running?.abort();
    this.#running = new AbortController();
    const { signal } = this.#running;
    const lookups: Lookup[] = [];
    this.#lookups = lookups;
    this.#trace.showEmpty("Waiting for the answer…");
    this.#busy.start(title);
    if (!this.#busy.element.isConnected) this.#fill(this.#busy.element);
    try {
      const outcome = await job({ signal, onProgress: (progress) => this.#busy.show(progress) });
      signal.throwIfAborted();
      if (!moreFollow) this.#show(outcome);
      this.#trace.show(lookups, outcome.comparison);
      return { state: "answered", lookups };
    } catch (error) {
      if (signal.aborted) return { state: "stopped" };
      if (!moreFollow)
        this.#show({ tone: "error", title: "Could not check", text: explainFailure(error, invalidInput) });
      // A call can fail after its query was answered, as one for a mistyped URL does. The server still saw that query.
      if (lookups.length > 0) this.#trace.show(lookups, undefined);
      else this.#trace.showEmpty("No complete exchange to show.");
      return { state: "failed" };
    } finally {
      if (!signal.aborted) this.#running = undefined;
    }
  }

  /** Stops any lookup under way, and takes the last one off the page, since its trace shows the start of a hash. */
  clearResult() {
    this.#trace.showEmpty(this.#running && "Stopped before the answer came.");
    this.#running?.abort();
    this.#running = undefined;
    this.#fill(element("div"));
  }

  /** On a phone the result lies below the screen, and a lookup would seem to do nothing. */
  scrollToResult() {
    this.#result.scrollIntoView({ block: "nearest" });
  }

  #cancel() {
    this.clearResult();
    this.#show({ tone: "plain", title: "Cancelled", text: "The lookup was stopped, so there is no result." });
    find(this.controls, "input").focus({ preventScroll: true });
  }

  #show({ tone, title, text, details }: Outcome) {
    const { top } = this.#result.getBoundingClientRect();
    const className = `verdict tone-${tone}`;
    this.#fill(element("div", { className }, element("strong", {}, title), element("p", {}, text)), details);
    // A verdict can be taller than the box that it replaces. A visitor who has scrolled away is left there.
    if (top >= 0 && top < innerHeight) this.scrollToResult();
  }

  #fill(box: HTMLElement, details?: Node) {
    const hadFocus = this.#result.contains(document.activeElement);
    this.#result.replaceChildren(box);
    this.panel.querySelector(".details")?.replaceChildren(details ?? "");
    if (hadFocus) find(this.controls, "[type=submit], [type=file]").focus({ preventScroll: true });
  }
}
