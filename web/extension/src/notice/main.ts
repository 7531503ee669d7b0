import type { Verdict, VerdictRequest } from "../messages.js";

const request: VerdictRequest = { kind: "verdict", ticket: location.hash.slice(1) };

chrome.runtime
  .sendMessage<VerdictRequest, Verdict | undefined>(request)
  .catch(() => undefined)
  .then((verdict = "failed") => {
    document.body.dataset.verdict = verdict;
    document.getElementById(verdict)?.removeAttribute("hidden");
  });
