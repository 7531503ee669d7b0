// What is remembered of each tab. Session storage outlasts the background script, never reaches the disk, and is
// closed to content scripts.

/** A navigation that led to a listed address. */
export interface Stop {
  /** Random. It is all that the warning page's own address holds. */
  ticket: string;
  url: string;
  list: string;
  navigation: number;
  /** The tab's trail when that navigation began, which is where Back can lead. */
  behind: string[];
  /** Whether the page was shown because its answer took too long to wait for. */
  isLate?: boolean;
}

export interface Tab {
  /** Counts the tab's navigations. A redirect belongs to the navigation that it continues. */
  navigation: number;
  /** The place that the latest navigation has reached. */
  place?: string;
  /** Whether that navigation is a way out of a warning, and so sends no query. */
  isExit?: boolean;
  /** The last few places, without those that were found listed. */
  trail: string[];
  stops: Stop[];
  /** The warning that the tab shows, and whether the person has chosen to go past it. */
  shown?: { ticket: string; approved: boolean };
}

const PREFIX = "tab ";

export const isWebPage = (url = "") => /^https?:/.test(url);

/** An address without its scheme and fragment, which no list looks at. */
export const placeOf = (url: string) => url.replace(/^https?:|#.*/gs, "");

export const shownStop = ({ stops, shown }: Tab) => stops.find(({ ticket }) => ticket === shown?.ticket);

/** Lets `change` read and edit a tab's record. The calls for one tab run in the order that they were made. */
export async function withTab<T>(tabId: number, change: (tab: Tab) => T | Promise<T>): Promise<T> {
  const key = PREFIX + tabId;
  return await navigator.locks.request(key, async () => {
    const stored = await chrome.storage.session.get<Record<string, Tab | undefined>>(key);
    const tab = stored[key] ?? { navigation: 0, trail: [], stops: [] };
    const before = JSON.stringify(tab);
    const result = await change(tab);
    if (JSON.stringify(tab) !== before) await chrome.storage.session.set({ [key]: tab });
    return result;
  });
}

export const forgetTab = (tabId: number) =>
  navigator.locks.request(PREFIX + tabId, () => chrome.storage.session.remove(PREFIX + tabId));

export async function forgetTabs() {
  const keys = Object.keys(await chrome.storage.session.get());
  await chrome.storage.session.remove(keys.filter((key) => key.startsWith(PREFIX)));
}
