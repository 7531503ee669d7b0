import { UnaskedError } from "unasked";

/** Why a lookup failed, in a visitor's words. */
export function explainFailure(error: unknown): string {
  if (!(error instanceof UnaskedError)) return "Something went wrong in this page. Reload it and try again.";
  switch (error.code) {
    case "network":
      return "The server could not be reached. Check your connection and try again.";
    case "timeout":
      return "The server took too long to answer. Try again.";
    case "server-error":
      return "The server had a problem. Try again in a moment.";
    case "rate-limited":
      return `The server limits how often you may ask. Try again in ${Math.ceil((error.retryAfterMs ?? 60_000) / 1000)} s.`;
    case "invalid-answer":
      return "The answer arrived damaged, so it was not used. Try again.";
    case "dataset-not-found":
      return "This server does not have the demo’s dataset. “npm start” builds and serves it.";
    default:
      return `${error.message.replace(/^./, (first) => first.toUpperCase())}.`;
  }
}
