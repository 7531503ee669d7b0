import { createClient, type DatasetInfo } from "unasked";
import { forgetSettings, loadSettings, type Settings, saveSettings } from "../settings.js";
import { answerOnSubmit, type Message, reasonOf, required, say } from "./page.js";

const NO_SERVER: Message = ["plain", "No server is set, so nothing is checked and nothing is sent."];
const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

const address = required("#url", HTMLInputElement);
const output = required("output", HTMLOutputElement);
const listChoice = required("#dataset", HTMLSelectElement);
const forget = required("#forget", HTMLButtonElement);
let saved = await loadSettings();

/** People leave the scheme out. */
function parseAddress(text: string): URL | undefined {
  const url = URL.parse(text.includes("://") ? text : `https://${text}`);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) return undefined;
  if (!text.includes("://") && LOOPBACK.test(url.hostname)) url.protocol = "http:";
  url.search = "";
  url.hash = "";
  return url;
}

async function passwordLists(url: string, signal?: AbortSignal): Promise<DatasetInfo[]> {
  const datasets = await createClient({ url }).info({ signal, timeoutMs: 10_000 });
  return datasets.filter(({ kind }) => kind === "passwords").sort((a, b) => b.records - a.records);
}

function showLists(lists: DatasetInfo[]) {
  const label = ({ name, records }: DatasetInfo) => `${name} (${records.toLocaleString("en")} passwords)`;
  listChoice.replaceChildren(...lists.map((list) => new Option(label(list), list.name)));
  listChoice.value = saved?.dataset ?? "";
  required("#lists", HTMLElement).hidden = lists.length === 0;
  forget.hidden = !saved;
}

function describe({ url, dataset }: Settings): Message {
  if (!dataset) return ["warning", "Saved. This server has no password list, so only keyword lookups work."];
  const { protocol, hostname } = new URL(url);
  if (protocol === "http:" && !LOOPBACK.test(hostname)) {
    return ["warning", "Saved. Without HTTPS your passwords stay private, but others can forge the answers."];
  }
  return ["good", `Saved. Passwords are checked against “${dataset}”.`];
}

async function save(settings: Settings): Promise<Message> {
  await saveSettings(settings);
  saved = settings;
  address.value = settings.url;
  return describe(settings);
}

answerOnSubmit(required("form", HTMLFormElement), { busy: "Connecting…", failed: "Not saved." }, async (signal) => {
  const url = parseAddress(address.value.trim())?.href;
  if (!url) return ["warning", "Not saved. Give an address like https://lookup.example.org, with no password in it."];
  const lists = await passwordLists(url, signal);
  const list = lists.find(({ name }) => name === saved?.dataset) ?? lists[0];
  const message = await save({ url, dataset: list?.name });
  showLists(lists);
  return message;
});

listChoice.addEventListener("change", async () => {
  if (saved) say(output, await save({ url: saved.url, dataset: listChoice.value }));
});

forget.addEventListener("click", async () => {
  await forgetSettings();
  saved = undefined;
  showLists([]);
  address.value = "";
  address.focus();
  say(output, NO_SERVER);
});

if (saved) {
  address.value = saved.url;
  forget.hidden = false;
  await passwordLists(saved.url).then(showLists, (error) => say(output, ["warning", reasonOf(error)]));
} else {
  say(output, NO_SERVER);
}
