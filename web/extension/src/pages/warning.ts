import { type ListedPage, send } from "../messages.js";
import { CAN_HOLD } from "../navigation/access.js";
import { goBack } from "../navigation/back.js";
import { required } from "./page.js";

/** A long address would push the buttons off the screen. */
const LONGEST_SHOWN = 300;

const ticket = location.search.slice(1);
const proceed = required("#proceed", HTMLButtonElement);
const part = (id: string) => required(`#${id}`, HTMLElement);

function show(page: ListedPage | undefined) {
  part("listed").hidden = proceed.hidden = !page;
  part("expired").hidden = page !== undefined;
  if (!page) return;
  const url = new URL(page.url);
  // A user name before the host is a common way to make an address look like another site's.
  url.username = url.password = "";
  part("list").textContent = page.list;
  part("host").textContent = url.hostname;
  part("url").textContent = url.href.length > LONGEST_SHOWN ? `${url.href.slice(0, LONGEST_SHOWN)}…` : url.href;
  part("ran").hidden = CAN_HOLD && !page.isLate;
  part(CAN_HOLD ? "late" : "replaced").hidden = false;
}

required("#back", HTMLButtonElement).addEventListener("click", async () => {
  const tab = await chrome.tabs.getCurrent();
  if (history.length > 1 && tab?.id !== undefined) await goBack(tab.id);
  else location.replace("about:blank");
});

proceed.addEventListener("click", async ({ detail: clicks }) => {
  // A page could ask for a double click at this very spot, and open the warning between its halves.
  if (clicks > 1) return;
  const page = await send<ListedPage>({ kind: "proceed", ticket });
  if (page) location.replace(page.url);
  else show(undefined);
});

// Also when Forward brings this page back from the browser's cache.
addEventListener("pageshow", async () => {
  show((await send<ListedPage>({ kind: "warning", ticket })) ?? undefined);
  // Not a button, which a key that was meant for the last page would press.
  required("h1", HTMLElement).focus();
});
