// A verdict never reaches a web page's document. The content script trades a password for a ticket
// and opens a notice frame with it; that frame, at the extension's origin, redeems the ticket.

/** From the content script. The reply is a ticket, sent before the check ends, or null if no server is set. */
export interface CheckRequest {
  kind: "check";
  password: string;
}

/** From a notice frame. The reply is a `Verdict`. */
export interface VerdictRequest {
  kind: "verdict";
  ticket: string;
}

export type Verdict = "breached" | "not-listed" | "failed";
