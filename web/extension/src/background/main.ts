import { showOnBadge } from "../badge.js";
import type { CheckRequest, Verdict, VerdictRequest } from "../messages.js";
import { loadSettings } from "../settings.js";
import { check } from "./check.js";

/** Longer than a notice frame takes to load. */
const TICKET_LIFE_MS = 20_000;

/** Lost when the browser stops this worker, and then a notice says that the check failed. */
const verdicts = new Map<string, Promise<Verdict>>();

function siteOf({ url = "", tab }: chrome.runtime.MessageSender): string {
  // Ordinary windows show the badge too.
  if (tab?.incognito) return "a private tab";
  return URL.parse(url)?.hostname || "a page";
}

async function startCheck(password: string, sender: chrome.runtime.MessageSender): Promise<string | null> {
  const settings = await loadSettings();
  if (!settings?.dataset) return null;
  const ticket = crypto.randomUUID();
  const verdict = check(password, settings);
  verdicts.set(ticket, verdict);
  setTimeout(() => verdicts.delete(ticket), TICKET_LIFE_MS);
  void verdict.then((result) => showOnBadge(result, siteOf(sender)));
  return ticket;
}

async function redeem(ticket: string, sender: chrome.runtime.MessageSender): Promise<Verdict> {
  // Not `sender.origin`, which is opaque inside a sandboxed frame.
  const fromExtension = sender.url?.startsWith(`${location.origin}/`);
  return (fromExtension && verdicts.get(ticket)) || "failed";
}

chrome.runtime.onMessage.addListener((message: CheckRequest | VerdictRequest, sender, reply) => {
  const answer = message.kind === "check" ? startCheck(message.password, sender) : redeem(message.ticket, sender);
  void answer.then(reply);
  return true;
});

chrome.runtime.onInstalled.addListener(({ reason }) => {
  if (reason === "install") void chrome.runtime.openOptionsPage();
});
