// The part of the settings page that turns warnings about pages on and off.
import type { DatasetInfo } from "unasked";
import { CAN_HOLD, PAGE_ACCESS, WEB_PAGES } from "../navigation/access.js";
import { connect, isAccepted, pageLists } from "../server.js";
import { loadSettings, saveSettings } from "../settings.js";
import { answerOnSubmit, type Message, required, say } from "./page.js";

const NO_ACCESS = "The browser does not let the extension see which pages you open.";
const FULL_ACCESS = { ...PAGE_ACCESS, origins: WEB_PAGES };

const form = required("#pages", HTMLFormElement);
const choice = required("select", HTMLSelectElement, form);
const output = required("output", HTMLOutputElement, form);

function optionFor(list: DatasetInfo): HTMLOptionElement {
  const { name, records, engine } = list;
  const size = `${records.toLocaleString("en")} ${records === 1 ? "entry" : "entries"}`;
  const usable = engine === "download" ? `${size}, downloaded whole` : size;
  const option = new Option(`${name} (${isAccepted(list) ? usable : `the ${engine} engine is not accepted`})`, name);
  option.disabled = !isAccepted(list);
  return option;
}

/** Offers a server's lists, and says if the chosen one cannot be used. Without `datasets` the server is out of reach. */
export async function showPageLists(datasets: DatasetInfo[] | undefined) {
  const chosen = (await loadSettings())?.pageList;
  const lists = pageLists(datasets ?? []);
  const list = lists.find(({ name }) => name === chosen);
  choice.replaceChildren(new Option("Off", ""), ...lists.map(optionFor));
  if (chosen && !list) choice.add(new Option(datasets ? `${chosen} (no longer on the server)` : chosen, chosen));
  choice.value = chosen ?? "";
  form.hidden = choice.length === 1;

  const unchecked = (why: string) => say(output, ["warning", `Pages are not being checked. ${why}`]);
  say(output, ["plain", ""]);
  if (!chosen) return;
  if (datasets && !(list && isAccepted(list))) unchecked(`The list “${chosen}” can no longer be used.`);
  else if (!(await chrome.permissions.contains(FULL_ACCESS))) unchecked(`${NO_ACCESS} Press Apply to allow it.`);
}

/** Call it after the settings have changed, or the background script takes the loss of access for a failure. */
export const dropPageAccess = () => chrome.permissions.remove(PAGE_ACCESS);

async function apply(signal: AbortSignal): Promise<Message> {
  const pageList = choice.value || undefined;
  // Firefox takes this request only before the first `await` after a click.
  if (pageList) await chrome.permissions.request(FULL_ACCESS).catch(() => {});
  if (pageList && !(await chrome.permissions.contains(FULL_ACCESS))) return ["warning", `Not saved. ${NO_ACCESS}`];
  const settings = await loadSettings();
  if (!settings) return ["warning", "Not saved. No server is set."];
  if (!pageList) {
    await saveSettings({ ...settings, pageList });
    await dropPageAccess();
    return ["plain", "Saved. Pages are not checked."];
  }
  const client = connect(settings.url, { worker: false });
  await client.dataset(pageList).preload({ signal }).finally(client.close);
  await saveSettings({ ...settings, pageList });
  return ["good", `Saved. Pages are checked against “${pageList}”.`];
}

required(CAN_HOLD ? "#holds" : "#replaces", HTMLElement).hidden = false;
answerOnSubmit(form, { busy: "Connecting…", failed: "Not saved." }, apply);
