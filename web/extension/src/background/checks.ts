// Runs the checks, and remembers the recent ones so that a warning can follow the person to the next page.
// Nothing that a page can see, such as which tickets it is given and when, may depend on a verdict.
import type { CornerRequest, Finding, Verdict } from "../messages.js";
import type { Settings } from "../settings.js";
import { addWarning, removeWarning } from "../warnings.js";
import { clientFor } from "./client.js";

const TIMEOUT_MS = 20_000;
/** Long enough for a sign-in and its redirects, and shorter than the 30 s after which a browser stops an idle script. */
const CARRY_MS = 25_000;
/** Longer than any notice frame waits before it asks for its verdict. */
const REMEMBER_MS = 60_000;

interface Check {
  tabId?: number;
  site: string;
  verdict: Promise<Verdict>;
  startedAt: number;
  /** Where its notice belongs: beside the field, in a corner of the tab's top frame, or nowhere any more. */
  notice: "field" | "corner" | "dismissed";
  withdrawn?: boolean;
}

const recent = new Map<string, Check>();

async function ask(password: string, { url, dataset }: Settings): Promise<Verdict> {
  try {
    const { breached } = await clientFor(url).checkPassword(password, { dataset, timeoutMs: TIMEOUT_MS });
    return breached ? "breached" : "not-listed";
  } catch {
    return "failed";
  }
}

function siteOf({ origin = "", url = "", tab }: chrome.runtime.MessageSender): string {
  // Warnings are stored on disk, and ordinary windows show them too.
  if (tab?.incognito) return "a private tab";
  // A sandboxed frame has no origin, and a frame that a script wrote has no address.
  return [origin, url, tab?.url ?? ""].map((address) => URL.parse(address)?.hostname).find(Boolean) ?? "a page";
}

export function startCheck(ticket: string, password: string, settings: Settings, sender: chrome.runtime.MessageSender) {
  const check: Check = {
    tabId: sender.tab?.id,
    site: siteOf(sender),
    verdict: ask(password, settings),
    startedAt: performance.now(),
    notice: "field",
  };
  recent.set(ticket, check);
  setTimeout(() => recent.delete(ticket), REMEMBER_MS);
  void check.verdict.then(async (verdict) => {
    if (!check.withdrawn) await addWarning({ ticket, verdict, site: check.site });
  });
}

function tellTopFrame(tabId: number | undefined, request: CornerRequest) {
  // This fails while the next page is loading, and that page then asks for its tickets.
  if (tabId !== undefined) chrome.tabs.sendMessage(tabId, request, { frameId: 0 }).catch(() => {});
}

const isFresh = (check: Check) => performance.now() - check.startedAt < CARRY_MS;

/** Moves a notice from its field to the corner of the tab. */
export function carry(ticket: string) {
  const check = recent.get(ticket);
  if (check?.notice !== "field" || !isFresh(check)) return;
  check.notice = "corner";
  tellTopFrame(check.tabId, { kind: "show", ticket });
}

/**
 * Gives the tickets for a tab's new page. Every field of the last page is gone, although its port may still be open:
 * Firefox does not close the ports of a page that it keeps for the Back button.
 */
export function carryToNewPage(tabId: number | undefined): string[] {
  const due = [...recent].filter(
    ([, check]) => check.tabId === tabId && check.notice !== "dismissed" && isFresh(check),
  );
  for (const [, check] of due) check.notice = "corner";
  return due.map(([ticket]) => ticket);
}

export function dismiss(ticket: string) {
  const check = recent.get(ticket);
  if (check?.notice === "corner") tellTopFrame(check.tabId, { kind: "hide", ticket });
  if (check) check.notice = "dismissed";
}

/** The query is left to finish. Cancelling it would show the server the moment of a keystroke. */
export function withdraw(ticket: string) {
  dismiss(ticket);
  const check = recent.get(ticket);
  if (check) check.withdrawn = true;
  void removeWarning(ticket);
}

/** Gives nothing for a check that has been forgotten, as it is when the browser stops this script. */
export async function redeem(ticket: string): Promise<Finding | undefined> {
  const check = recent.get(ticket);
  return check && { site: check.site, verdict: await check.verdict };
}
