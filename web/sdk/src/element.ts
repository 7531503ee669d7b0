// <unasked-password>, which wraps the password input of a sign-up form.
import type { UnaskedError } from "./errors.js";
import { createClient } from "./index.js";
import type { Client, PasswordResult } from "./types.js";

export type CheckState = "idle" | "checking" | "breached" | "clear" | "failed";

/** The `detail` of the `unasked-check` event, which follows each check. */
export interface CheckDetail {
  state: CheckState;
  result?: PasswordResult;
  error?: UnaskedError;
}

const TEXTS: Record<CheckState, string> = {
  idle: "",
  checking: "Checking this password…",
  breached: "This password has appeared in a data breach. Choose another.",
  clear: "This password was not found in known breaches.",
  failed: "Could not check this password.",
};

/** A form waits for the check, so it gives up sooner than other calls do. */
const TIMEOUT_MS = 10_000;

// Lets a server-side renderer import this module.
const Base = globalThis.HTMLElement ?? (Object as unknown as typeof HTMLElement);

export class UnaskedPasswordElement extends Base {
  /** The client to use. By default, one for the `url` attribute. */
  declare client?: Client;

  readonly #status = document.createElement("div");
  #ownClient?: { url: string; client: Client };
  #state: CheckState = "idle";
  /** The check of the input's present value, whether it has finished or not. */
  #check?: { password: string; finished: Promise<void> };
  #root?: Node;
  #submitWaiting = false;

  constructor() {
    super();
    this.#status.setAttribute("role", "status");
    this.#status.setAttribute("part", "status");
    this.attachShadow({ mode: "open" }).append(document.createElement("slot"), this.#status);
    // A keystroke must send nothing, and cancel nothing: its timing would tell the server about the password.
    this.addEventListener("input", ({ target }) => target === this.#input && this.#forget());
    this.addEventListener("change", ({ target }) => target === this.#input && this.check());
    // A failure here shows at the check, which tries again.
    const preload = () => this.#client.preload(this.#options).catch(() => {});
    this.addEventListener("focusin", preload, { once: true });
  }

  /** Also reflected as the `state` attribute, for styling. */
  get state(): CheckState {
    return this.#state;
  }

  /** Checks the input's value, unless that is done or under way. */
  async check(): Promise<CheckState> {
    const password = this.#input?.value;
    if (!password) this.#forget();
    else if (this.#check?.password !== password) this.#start(password);
    await this.#check?.finished;
    return this.#state;
  }

  connectedCallback(): void {
    // At the root and in the capture phase, to come before the application's own submit handlers.
    this.#root = this.getRootNode();
    this.#root.addEventListener("submit", this.#onSubmit, true);
    this.#root.addEventListener("reset", this.#onReset, true);
  }

  disconnectedCallback(): void {
    this.#root?.removeEventListener("submit", this.#onSubmit, true);
    this.#root?.removeEventListener("reset", this.#onReset, true);
  }

  get #input(): HTMLInputElement | null {
    // A "show password" button changes the type.
    return this.querySelector<HTMLInputElement>("input[type=password]") ?? this.querySelector("input");
  }

  get #client(): Client {
    if (this.client) return this.client;
    const url = this.getAttribute("url") ?? "/";
    if (this.#ownClient?.url !== url) this.#ownClient = { url, client: createClient({ url }) };
    return this.#ownClient.client;
  }

  get #options() {
    return { dataset: this.getAttribute("dataset") ?? undefined, timeoutMs: TIMEOUT_MS };
  }

  #start(password: string): void {
    const finish = (detail: CheckDetail) => {
      if (this.#check !== check) return;
      this.#show(detail.state);
      this.dispatchEvent(new CustomEvent("unasked-check", { detail, bubbles: true }));
    };
    const finished = this.#client.checkPassword(password, this.#options).then(
      (result) => finish({ state: result.breached ? "breached" : "clear", result }),
      (error) => finish({ state: "failed", error }),
    );
    const check = { password, finished };
    this.#check = check;
    this.#show("checking");
  }

  #forget(): void {
    this.#check = undefined;
    this.#show("idle");
  }

  #show(state: CheckState): void {
    const input = this.#input;
    const text = this.getAttribute(`${state}-text`) ?? TEXTS[state];
    // The application may have its own reasons for calling the input invalid, so undo only what was done here.
    if (state === "breached") {
      input?.setCustomValidity(text || TEXTS.breached);
      input?.setAttribute("aria-invalid", "true");
    } else if (this.#state === "breached") {
      input?.setCustomValidity("");
      input?.removeAttribute("aria-invalid");
    }
    this.#state = state;
    this.#status.textContent = text;
    this.setAttribute("state", state);
  }

  get #blocksOnFailure(): boolean {
    return this.#state === "failed" && this.hasAttribute("strict");
  }

  readonly #onReset = ({ target }: Event) => {
    if (target === this.#input?.form) this.#forget();
  };

  /** Holds a submission back until the check has finished, and then repeats it. */
  readonly #onSubmit = async (event: Event) => {
    const input = this.#input;
    const form = input?.form;
    const { submitter } = event as SubmitEvent;
    if (!form || event.target !== form || !input.value || input.disabled) return;
    if (submitter?.hasAttribute("formnovalidate")) return;
    if (this.#blocksOnFailure) this.#forget();
    if (this.#check?.password === input.value && ["clear", "failed"].includes(this.#state)) return;

    event.preventDefault();
    event.stopImmediatePropagation();
    if (this.#submitWaiting) return;
    this.#submitWaiting = true;
    await this.check();
    // A form ignores requestSubmit until the first event has been dispatched in full.
    await new Promise((resolve) => setTimeout(resolve));
    this.#submitWaiting = false;
    if (this.#state === "breached") input.reportValidity();
    else if (["clear", "failed"].includes(this.#state) && !this.#blocksOnFailure) {
      form.requestSubmit(submitter?.isConnected ? submitter : null);
    }
  };
}

if (globalThis.customElements && !customElements.get("unasked-password")) {
  customElements.define("unasked-password", UnaskedPasswordElement);
}

declare global {
  interface HTMLElementTagNameMap {
    "unasked-password": UnaskedPasswordElement;
  }
  interface HTMLElementEventMap {
    "unasked-check": CustomEvent<CheckDetail>;
  }
}
