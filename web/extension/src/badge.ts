// The toolbar keeps a warning after the page has gone, as it has when a form is submitted.
// The browser holds the badge, so it outlives the service worker and nothing is stored.
import type { Verdict } from "./messages.js";

const BREACHED = "!";
const FAILED = "?";

const breachedOn = (site: string) => `A password that you entered on ${site} has been breached. Change it.`;
const failedOn = (site: string) => `A password that you entered on ${site} could not be checked.`;

async function setBadge(text: string, title: string) {
  await chrome.action.setBadgeBackgroundColor({ color: text === BREACHED ? "#a8231b" : "#7d4e00" });
  await chrome.action.setTitle({ title });
  await chrome.action.setBadgeText({ text });
}

/** A later verdict never hides a breach that the user has not seen. */
export async function showOnBadge(verdict: Verdict, site: string) {
  if (verdict === "breached") await setBadge(BREACHED, breachedOn(site));
  if (verdict === "failed" && (await chrome.action.getBadgeText({})) !== BREACHED) {
    await setBadge(FAILED, failedOn(site));
  }
}

/** Gives the warning that the badge stands for, if any, and clears it. */
export async function takeBadgeWarning(): Promise<{ breached: boolean; text: string } | undefined> {
  const mark = await chrome.action.getBadgeText({});
  if (!mark) return undefined;
  const text = await chrome.action.getTitle({});
  await setBadge("", chrome.runtime.getManifest().name);
  return { breached: mark === BREACHED, text };
}
