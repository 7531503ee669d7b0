// Decides which steps of a navigation send a query. All do, whatever was asked or answered before, apart from the
// two ways out of a warning: a query that came only after a hit would show the hit to the server.
import { loadSettings } from "../settings.js";
import { addPageWarning } from "../warnings.js";
import { CAN_HOLD } from "./access.js";
import { isListed } from "./query.js";
import { WARNING_PAGE } from "./stops.js";
import { isWebPage, placeOf, type Stop, shownStop, type Tab, withTab } from "./tabs.js";

/** Back skips the pages that only passed the tab on, so it can lead further than one step. */
const TRAIL_LENGTH = 8;
const MOST_STOPS = 8;
/** Session storage is small, and a page can make an address of two megabytes. */
const LONGEST_IN_TRAIL = 4096;

function extendTrail(tab: Tab, place: string) {
  if (place.length > LONGEST_IN_TRAIL) return;
  tab.trail = [...tab.trail.filter((other) => other !== place), place].slice(-TRAIL_LENGTH);
}

function isExit(tab: Tab, place: string): boolean {
  const stop = shownStop(tab);
  if (!stop) return false;
  return place === placeOf(stop.url) ? tab.shown?.approved === true : stop.behind.includes(place);
}

async function begin(tabId: number, tab: Tab, place: string) {
  // A page may have changed its address since it was loaded.
  const { url: left = "" } = await chrome.tabs.get(tabId).catch(() => ({ url: "" }));
  if (isWebPage(left)) extendTrail(tab, placeOf(left));
  // Firefox reports no request for a page that Back restores, but it does wait here with the old page in the tab.
  if (CAN_HOLD && !left.startsWith(WARNING_PAGE)) tab.shown = undefined;
  tab.navigation += 1;
  tab.isExit = isExit(tab, place);
}

/** Gives nothing if the navigation has its warning already, from another of its redirects. */
function record(tab: Tab, stop: Stop): Stop | undefined {
  const isOther = (place: string) => place !== placeOf(stop.url);
  const isFirst = tab.stops.every(({ navigation }) => navigation !== stop.navigation);
  if (isFirst) tab.stops = [...tab.stops, stop].slice(-MOST_STOPS);
  tab.trail = tab.trail.filter(isOther);
  for (const each of tab.stops) each.behind = each.behind.filter(isOther);
  return isFirst ? stop : undefined;
}

export interface Visit {
  /** Settles when the answer comes, with the warning to show if the address is listed. */
  stop: Promise<Stop | undefined>;
}

/**
 * Takes note that a tab is going to an address, and starts its check. A step that `continues` a navigation is a
 * redirect, or a second report of the same address.
 */
export async function visit(tabId: number, url: string, step: "begins" | "continues"): Promise<Visit> {
  const place = placeOf(url);
  const failed = () => addPageWarning("failed").then(() => undefined);
  const due = await withTab(tabId, async (tab) => {
    const settings = await loadSettings();
    if (!settings?.pageList || (step === "continues" && place === tab.place)) return undefined;
    if (step === "begins") await begin(tabId, tab, place);
    const behind = tab.trail;
    tab.place = place;
    if (tab.isExit) return undefined;
    extendTrail(tab, place);
    const stop = { ticket: crypto.randomUUID(), url, list: settings.pageList, navigation: tab.navigation, behind };
    return { stop, listed: isListed(url, settings.url, settings.pageList) };
  }).catch(failed);
  if (!due) return { stop: Promise.resolve(undefined) };
  // If the record cannot be stored, the warning is shown all the same, without its address.
  const store = () => withTab(tabId, (tab) => record(tab, due.stop)).catch(() => due.stop);
  return { stop: due.listed.then((listed) => (listed ? store() : undefined)) };
}
