// A verdict never reaches a web page's document. The content script sends the password with a random ticket, and
// opens a notice frame with the same ticket. Only that frame, at the extension's origin, can trade it for the verdict.

export type Verdict = "breached" | "not-listed" | "failed";

/**
 * The one message that a content script sends on a port of its own. The background script echoes the ticket if a
 * server is set, before the check ends. The port stays open while that page can show the notice beside the field.
 */
export interface CheckRequest {
  ticket: string;
  password: string;
}

export type Request =
  /** Starts the background script, so that it is running by the time that a form is submitted. */
  | { kind: "wake" }
  /** The person has seen the notice, or has moved on. Later pages need not show it. */
  | { kind: "dismiss"; ticket: string }
  /** The text was not the person's final password, so its warning is false. */
  | { kind: "withdraw"; ticket: string }
  /** From a page that has just loaded. The reply lists the tickets that it should show. */
  | { kind: "carried" }
  /** From a notice frame. The reply is a `Finding`. */
  | { kind: "verdict"; ticket: string }
  | WarningRequest;

/** From the warning about a listed page: it has appeared, or the person goes past it. The reply is a `ListedPage`. */
export interface WarningRequest {
  kind: "warning" | "proceed";
  ticket: string;
}

export interface ListedPage {
  url: string;
  list: string;
  isLate?: boolean;
}

/** To a tab's top frame, which shows a notice when the field of its check is gone or has no room beside it. */
export interface CornerRequest {
  kind: "show" | "hide";
  ticket: string;
}

export interface Finding {
  verdict: Verdict;
  /** Where the password was entered. */
  site: string;
}

/** Gives `undefined` if the extension was updated or removed after this page loaded. */
export async function send<Reply = undefined>(request: Request): Promise<Reply | undefined> {
  try {
    return await chrome.runtime.sendMessage<Request, Reply>(request);
  } catch {
    return undefined;
  }
}
