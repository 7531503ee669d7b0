// Asks the server about one address. A check that does not end in an answer is reported on the toolbar.
import { clientFor } from "../background/client.js";
import { addPageWarning } from "../warnings.js";

const TIMEOUT_MS = 20_000;
const PREFIX = "unanswered ";
/** Tells this run of the background script from those that the browser has stopped. */
const RUN = `${PREFIX}${crypto.randomUUID()} `;
let checks = 0;

/** False for a miss and for a failure. It never tries again, since a server can make chosen addresses fail. */
export async function isListed(url: string, server: string, list: string): Promise<boolean> {
  const mark = RUN + checks++;
  try {
    await chrome.storage.session.set({ [mark]: true });
    return await clientFor(server).dataset(list).has(url, { timeoutMs: TIMEOUT_MS });
  } catch {
    await addPageWarning("failed");
    return false;
  } finally {
    void chrome.storage.session.remove(mark);
  }
}

/** Reports the checks that were running when the browser last stopped the background script. */
export async function reportLostChecks() {
  const keys = Object.keys(await chrome.storage.session.get());
  const lost = keys.filter((key) => key.startsWith(PREFIX) && !key.startsWith(RUN));
  if (lost.length === 0) return;
  await addPageWarning("failed");
  await chrome.storage.session.remove(lost);
}
