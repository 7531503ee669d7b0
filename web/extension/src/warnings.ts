// The warnings that the person has not read in the popup. They are stored, so they outlast a restart of the browser.
import type { Finding } from "./messages.js";

interface PasswordWarning extends Finding {
  ticket: string;
}

/** It names no site. While the server is down, that would write the person's browsing to the disk. */
interface PageWarning {
  page: "failed" | "closed";
}

export type Warning = PasswordWarning | PageWarning;

const aboutPasswords = (warnings: Warning[]) => warnings.filter((warning) => "ticket" in warning);

const hasPageWarning = (warnings: Warning[], page: PageWarning["page"]) =>
  warnings.some((warning) => "page" in warning && warning.page === page);

/** A site can cause any number of checks. The popup names it once, so a few of them are enough to keep. */
const MOST_OF_A_KIND = 8;

const sitesWith = (warnings: Warning[], verdict: Finding["verdict"]) => [
  ...new Set(
    aboutPasswords(warnings)
      .filter((warning) => warning.verdict === verdict)
      .map(({ site }) => site),
  ),
];

/** One sentence for each site, with the breaches first. */
export function describeWarnings(warnings: Warning[]): { breached: string[]; failed: string[] } {
  const entered = (site: string) => `A password that you entered on ${site}`;
  const breached = sitesWith(warnings, "breached").map((site) => `${entered(site)} has been breached. Change it.`);
  const failed = sitesWith(warnings, "failed").map((site) => `${entered(site)} could not be checked.`);
  if (hasPageWarning(warnings, "closed"))
    breached.push("A page in a private tab was listed as harmful, and was closed.");
  if (hasPageWarning(warnings, "failed")) failed.push("Some pages could not be checked, and opened without a warning.");
  return { breached, failed };
}

async function showOnToolbar(warnings: Warning[]) {
  const { breached, failed } = describeWarnings(warnings);
  const [text, color] = breached.length > 0 ? ["!", "#a8231b"] : ["?", "#7d4e00"];
  await chrome.action.setBadgeBackgroundColor({ color });
  await chrome.action.setTitle({ title: [...breached, ...failed].join("\n") || chrome.runtime.getManifest().name });
  await chrome.action.setBadgeText({ text: warnings.length > 0 ? text : "" });
}

/** Changes the list, and gives it as it was. The lock is shared by the background script and the popup. */
function update(change: (warnings: Warning[]) => Warning[]): Promise<Warning[]> {
  return navigator.locks.request("warnings", async () => {
    const { warnings = [] } = await chrome.storage.local.get<{ warnings?: Warning[] }>("warnings");
    const changed = change(warnings);
    await (changed.length > 0
      ? chrome.storage.local.set({ warnings: changed })
      : chrome.storage.local.remove("warnings"));
    await showOnToolbar(changed);
    return warnings;
  });
}

export function addWarning(added: PasswordWarning) {
  return update((warnings) => {
    const alike = aboutPasswords(warnings).filter(
      ({ site, verdict }) => site === added.site && verdict === added.verdict,
    );
    return added.verdict === "not-listed" || alike.length >= MOST_OF_A_KIND ? warnings : [...warnings, added];
  });
}

export const addPageWarning = (page: PageWarning["page"]) =>
  update((warnings) => (hasPageWarning(warnings, page) ? warnings : [...warnings, { page }]));

export const removeWarning = (ticket: string) =>
  update((warnings) => warnings.filter((warning) => !("ticket" in warning) || warning.ticket !== ticket));

/** Gives the warnings, and counts them as read. */
export const takeWarnings = () => update(() => []);

/** The browser clears the badge when it restarts. */
export const restoreToolbar = () => update((warnings) => warnings);
