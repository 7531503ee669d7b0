// Chromium: a page loads while it is checked, and the warning replaces it when the answer comes.
import { TOP_LEVEL } from "./access.js";
import { goBack } from "./back.js";
import { insist, warn } from "./stops.js";
import { isWebPage, placeOf, shownStop, withTab } from "./tabs.js";
import { visit } from "./visits.js";

/** Each tab's events are handled in the order that they came. None waits for an answer. */
function inTurn(tabId: number, work: () => Promise<void>) {
  if (tabId >= 0) void navigator.locks.request(`events ${tabId}`, work);
}

async function check(tabId: number, url: string, step: "begins" | "continues") {
  if (!isWebPage(url)) return;
  const { stop } = await visit(tabId, url, step);
  // Even if the tab has moved on: the listed page may have run, and may be what moved it.
  void stop.then((found) => found && warn(tabId, found));
}

/** The replaced page stays in the history, just behind its warning. */
const isReplacedPage = (tabId: number, url: string) =>
  withTab(tabId, (tab) => !tab.shown?.approved && placeOf(shownStop(tab)?.url ?? "") === placeOf(url));

function onStart({ tabId, frameId, url }: chrome.webNavigation.WebNavigationBaseCallbackDetails) {
  if (frameId !== 0) return;
  inTurn(tabId, async () => {
    // Only the commit says whether this is a step back.
    if (!(await isReplacedPage(tabId, url))) await check(tabId, url, "begins");
  });
}

function onRedirect({ tabId, frameId, redirectUrl }: chrome.webRequest.OnBeforeRedirectDetails) {
  if (frameId === 0) inTurn(tabId, () => check(tabId, redirectUrl, "continues"));
}

function onCommit(details: chrome.webNavigation.WebNavigationTransitionCallbackDetails) {
  const { tabId, frameId, url, transitionQualifiers } = details;
  if (frameId !== 0 || url.startsWith(location.origin)) return;
  inTurn(tabId, async () => {
    const isReplaced = await isReplacedPage(tabId, url);
    if (isReplaced && transitionQualifiers.includes("forward_back")) return goBack(tabId);
    // A site's service worker, or a prefetch, can redirect with no request that an extension sees.
    await check(tabId, url, isReplaced ? "begins" : "continues");
    await withTab(tabId, (tab) => {
      tab.shown = undefined;
      tab.isExit = false;
    });
    await insist(tabId);
  });
}

export function replaceListedPages() {
  // Requests alone would miss the pages that come from a site's service worker or from the back/forward cache.
  const { onBeforeNavigate, onCommitted } = chrome.webNavigation;
  const { onBeforeRedirect } = chrome.webRequest;
  onBeforeNavigate.removeListener(onStart);
  onBeforeNavigate.addListener(onStart);
  onBeforeRedirect.removeListener(onRedirect);
  onBeforeRedirect.addListener(onRedirect, TOP_LEVEL);
  onCommitted.removeListener(onCommit);
  onCommitted.addListener(onCommit);
}
