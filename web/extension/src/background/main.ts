import type { CheckRequest, Request } from "../messages.js";
import { answerWarning } from "../navigation/stops.js";
import { watchNavigations } from "../navigation/watch.js";
import { loadSettings } from "../settings.js";
import { restoreToolbar } from "../warnings.js";
import { carry, carryToNewPage, dismiss, redeem, startCheck, withdraw } from "./checks.js";

/** Handles what content scripts send in the order that it came, although a check first waits for the settings. */
let queue: Promise<unknown> = Promise.resolve();
function inTurn<T>(work: () => T): Promise<Awaited<T>> {
  const result = queue.then(work) as Promise<Awaited<T>>;
  queue = result.catch(() => {});
  return result;
}

chrome.runtime.onConnect.addListener((port) => {
  port.onMessage.addListener(({ ticket, password }: CheckRequest) => {
    let open = true;
    port.onDisconnect.addListener(() => {
      // Reading the error marks it as handled. A page that enters the back/forward cache causes one.
      void chrome.runtime.lastError;
      open = false;
      void inTurn(() => carry(ticket));
    });
    void inTurn(async () => {
      const settings = await loadSettings();
      if (!settings?.dataset) return port.disconnect();
      startCheck(ticket, password, settings, port.sender ?? {});
      if (open) port.postMessage(ticket);
    });
  });
});

function answer(request: Request, sender: chrome.runtime.MessageSender): Promise<unknown> {
  switch (request.kind) {
    case "wake":
      return Promise.resolve();
    case "dismiss":
      return inTurn(() => dismiss(request.ticket));
    case "withdraw":
      return inTurn(() => withdraw(request.ticket));
    case "carried":
      return inTurn(() => carryToNewPage(sender.tab?.id));
    case "verdict":
      // Not `sender.origin`, which is opaque inside a sandboxed frame.
      return sender.url?.startsWith(`${location.origin}/`) ? redeem(request.ticket) : Promise.resolve();
    case "warning":
    case "proceed":
      return answerWarning(request, sender);
  }
}

chrome.runtime.onMessage.addListener((request: Request, sender, reply) => {
  void answer(request, sender).then(reply);
  return true;
});

watchNavigations();

chrome.runtime.onStartup.addListener(restoreToolbar);
chrome.runtime.onInstalled.addListener(async ({ reason }) => {
  await restoreToolbar();
  if (reason === "install") await chrome.runtime.openOptionsPage();
});
