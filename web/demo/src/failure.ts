import { type ErrorCode, UnaskedError } from "unasked";
import { formatWait } from "./format.js";

const IN_THIS_PAGE = "Something went wrong in this page. Reload it and try again.";
const NOT_LOADED = "A part of this page could not be loaded. Check your connection and try again.";
const NOT_SET_UP = "This server is not set up for this lookup.";

/** The SDK's own messages are for developers, and are never shown. */
const EXPLANATIONS: Partial<Record<ErrorCode, string>> = {
  network: "The server could not be reached. Check your connection and try again.",
  timeout: "The server took too long to answer. Try again.",
  "server-error": "The server had a problem. Try again in a moment.",
  unauthorized: "The server does not let this page ask.",
  "dataset-not-found": "This server does not have the list that this lookup needs.",
  "dataset-ambiguous": NOT_SET_UP,
  "engine-not-allowed": NOT_SET_UP,
  "invalid-manifest": "The server’s reply made no sense. If your network has a sign-in page, sign in and try again.",
  "invalid-answer": "The answer arrived damaged, so it was not used.",
  unsupported: "The server is newer than this page. Reload it and try again.",
  "wasm-unsupported": "This browser is too old for this page, or has WebAssembly turned off.",
  "wasm-blocked": "This page is not allowed to run WebAssembly, which it needs to encrypt your question.",
  "wasm-unavailable": NOT_LOADED,
  "worker-unavailable": NOT_LOADED,
};

/** Why a lookup failed, in a visitor's words. */
export function explainFailure(error: unknown, invalidInput = "This cannot be looked up here."): string {
  if (!(error instanceof UnaskedError)) return IN_THIS_PAGE;
  if (error.code === "invalid-input") return invalidInput;
  if (error.code !== "rate-limited") return EXPLANATIONS[error.code] ?? IN_THIS_PAGE;
  const when = error.retryAfterMs === undefined ? "later" : `in ${formatWait(error.retryAfterMs)}`;
  return `The server limits how often you may ask. Try again ${when}.`;
}
