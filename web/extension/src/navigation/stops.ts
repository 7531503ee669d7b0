// Opens the warning page, and answers it. That page is not web-accessible, and takes nothing but a ticket from its
// own address, so no site can open it, frame it or choose where it leads.
import type { ListedPage, WarningRequest } from "../messages.js";
import { addPageWarning } from "../warnings.js";
import { CAN_HOLD } from "./access.js";
import { type Stop, withTab } from "./tabs.js";

export const WARNING_PAGE = chrome.runtime.getURL("warning.html");

/** The warnings that have been opened and have not yet appeared, by tab. */
const opening = new Map<number, Stop>();

/** `loadReplace` is Firefox's own. It puts the warning in the place of the tab's page in the history. */
export async function warn(tabId: number, stop: Stop, options: { loadReplace?: boolean } = {}) {
  try {
    if (!CAN_HOLD && (await chrome.tabs.get(tabId)).incognito) {
      // Chromium shows no page of this extension in a private tab.
      await chrome.tabs.update(tabId, { url: "about:blank" });
      await addPageWarning("closed");
      return;
    }
    if (!CAN_HOLD) opening.set(tabId, stop);
    await chrome.tabs.update(tabId, { url: `${WARNING_PAGE}?${stop.ticket}`, ...options });
  } catch {
    // The tab has been closed.
    opening.delete(tabId);
  }
}

/** A listed page that is already running can cancel the warning by sending the tab somewhere else. */
export async function insist(tabId: number) {
  const stop = opening.get(tabId);
  const tab = stop && (await chrome.tabs.get(tabId).catch(() => undefined));
  const isOnItsWay = [tab?.url, tab?.pendingUrl].some((url) => url?.startsWith(WARNING_PAGE));
  if (stop && !isOnItsWay && opening.has(tabId)) await warn(tabId, stop);
}

export async function answerWarning(
  { kind, ticket }: WarningRequest,
  { url, tab: sender, frameId }: chrome.runtime.MessageSender,
): Promise<ListedPage | undefined> {
  if (!url?.startsWith(WARNING_PAGE) || sender?.id === undefined || frameId !== 0) return undefined;
  opening.delete(sender.id);
  return withTab(sender.id, (tab) => {
    const stop = tab.stops.find((each) => each.ticket === ticket);
    tab.shown = stop && { ticket, approved: kind === "proceed" };
    return stop && { url: stop.url, list: stop.list, isLate: stop.isLate };
  });
}
