import { loadSettings } from "../settings.js";
import { addPageWarning } from "../warnings.js";
import { CAN_HOLD, PAGE_ACCESS } from "./access.js";
import { forgetLoad, holdListedPages } from "./hold.js";
import { reportLostChecks } from "./query.js";
import { replaceListedPages } from "./replace.js";
import { forgetTab, forgetTabs } from "./tabs.js";

const HEARTBEAT_MS = 5000;
let heartbeat: ReturnType<typeof setInterval> | undefined;

function onTabClosed(tabId: number) {
  forgetLoad(tabId);
  void forgetTab(tabId);
}

/** The browser defines these APIs only while their permissions are granted. Running this twice does no harm. */
function listen() {
  if (!chrome.webRequest || !(CAN_HOLD || chrome.webNavigation)) return;
  if (CAN_HOLD) holdListedPages();
  else replaceListedPages();
  chrome.tabs.onRemoved.addListener(onTabClosed);
}

/**
 * Firefox starts a stopped script only for the listeners that it added as it started. The run in which the
 * permissions are granted must therefore last, until the browser closes. Any call of an extension API keeps it going.
 */
function stayAwake() {
  clearInterval(heartbeat);
  heartbeat = setInterval(async () => {
    if (!(await chrome.permissions.contains(PAGE_ACCESS))) clearInterval(heartbeat);
  }, HEARTBEAT_MS);
}

/** Must run as the background script starts, or the browser would not start it again for a navigation. */
export function watchNavigations() {
  listen();
  chrome.permissions.onAdded.addListener(listen);
  if (CAN_HOLD) chrome.permissions.onAdded.addListener(stayAwake);
  chrome.permissions.onRemoved.addListener(async () => {
    // Without access the browser reports no navigation, so no check would be seen to fail.
    if ((await loadSettings())?.pageList) await addPageWarning("failed");
    else await forgetTabs();
  });
  void reportLostChecks();
}
