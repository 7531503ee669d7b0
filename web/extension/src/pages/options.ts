import type { DatasetInfo } from "unasked";
import { accessTo, connect, isAccepted, listDatasets, ofKind, pageLists } from "../server.js";
import { forgetSettings, loadSettings, type Settings, saveSettings } from "../settings.js";
import { reasonOf } from "./failure.js";
import { answerOnSubmit, type Message, required, say } from "./page.js";
import { dropPageAccess, showPageLists } from "./page-list.js";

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

function showLists(lists: DatasetInfo[]) {
  const unusable = (name: string, why: string) =>
    Object.assign(new Option(`${name} (${why})`, name), { disabled: true });
  const options = lists.map((list) =>
    isAccepted(list)
      ? new Option(
          `${list.name} (${list.records.toLocaleString("en")} password${list.records === 1 ? "" : "s"})`,
          list.name,
        )
      : unusable(list.name, `the ${list.engine} engine is not accepted`),
  );
  const chosen = saved?.dataset ?? "";
  if (options.length + chosen.length > 0 && !lists.some(({ name }) => name === chosen)) {
    options.unshift(
      chosen ? unusable(chosen, "no longer on the server") : Object.assign(new Option("None", ""), { disabled: true }),
    );
  }
  listChoice.replaceChildren(...options);
  listChoice.value = chosen;
  required("#lists", HTMLElement).hidden = options.length === 0;
  forget.hidden = !saved;
}

const refusal = ({ name, engine }: DatasetInfo) =>
  `The list “${name}” uses the ${engine} engine, which the extension does not accept.`;

function describe({ url, dataset }: Settings): Message {
  if (!dataset) return ["warning", "Saved. This server has no password list, so only keyword lookups work."];
  const { protocol, hostname } = new URL(url);
  if (protocol === "http:" && !LOOPBACK.test(hostname)) {
    return ["warning", "Saved. Without HTTPS your passwords stay private, but others can forge the answers."];
  }
  return ["good", `Saved. Passwords are checked against “${dataset}”.`];
}

/** Saves a list only after the SDK has accepted it, which takes no query. */
async function save(settings: Settings, signal?: AbortSignal): Promise<Message> {
  const { url, dataset } = settings;
  const client = connect(url, { worker: false });
  if (dataset) await client.preload({ dataset, signal }).finally(client.close);
  // Another server learns nothing of the person's browsing until they pick one of its lists.
  const before = await loadSettings();
  const pageList = before?.url === url ? before.pageList : undefined;
  await saveSettings({ url, dataset, pageList });
  if (!pageList) await dropPageAccess();
  saved = settings;
  address.value = url;
  return describe(settings);
}

answerOnSubmit(required("form", HTMLFormElement), { busy: "Connecting…", failed: "Not saved." }, async (signal) => {
  const url = parseAddress(address.value.trim())?.href;
  if (!url) return ["warning", "Not saved. Give an address like https://lookup.example.org, with no password in it."];
  // This asks the person only if they have taken the access away. If it is refused, the next line says so.
  await chrome.permissions.request(accessTo(url)).catch(() => {});
  const datasets = await listDatasets(connect(url), signal);
  const lists = ofKind(datasets, "passwords");
  const accepted = lists.filter(isAccepted);
  const list = accepted.find(({ name }) => name === saved?.dataset) ?? accepted[0];
  const refused = list ? undefined : lists[0];
  const hasPageList = pageLists(datasets).some(isAccepted);
  const hasTable = ofKind(datasets, "table").some(isAccepted);
  if (refused && !hasTable && !hasPageList) return ["warning", `Not saved. ${refusal(refused)}`];
  const message = await save({ url, dataset: list?.name }, signal);
  showLists(lists);
  await showPageLists(datasets);
  if (!list && hasPageList) {
    return [
      "warning",
      `Saved. Passwords are not checked. ${refused ? refusal(refused) : "This server has no password list."}`,
    ];
  }
  return refused ? ["warning", `Only keyword lookups will work. ${refusal(refused)}`] : message;
});

listChoice.addEventListener("change", async () => {
  if (!saved) return;
  say(output, ["plain", "Connecting…"]);
  const message = await save({ url: saved.url, dataset: listChoice.value }).catch(
    (error): Message => ["warning", `Not saved. ${reasonOf(error)}`],
  );
  listChoice.value = saved?.dataset ?? "";
  say(output, message);
});

forget.addEventListener("click", async () => {
  await forgetSettings();
  saved = undefined;
  await dropPageAccess();
  showLists([]);
  await showPageLists([]);
  address.value = "";
  address.focus();
  say(output, NO_SERVER);
});

/** The server may have removed or rebuilt the list since it was chosen. */
async function review({ url, dataset }: Settings) {
  const datasets = await listDatasets(connect(url));
  await showPageLists(datasets);
  const lists = ofKind(datasets, "passwords");
  showLists(lists);
  const list = lists.find(({ name }) => name === dataset);
  if (!dataset || (list && isAccepted(list))) return;
  const problem = list ? refusal(list) : `The server no longer has the list “${dataset}”.`;
  const advice = lists.some(isAccepted) ? "Choose another list." : "Choose another server.";
  say(output, ["warning", `Passwords are not being checked. ${problem} ${advice}`]);
}

if (saved) {
  address.value = saved.url;
  forget.hidden = false;
  // Page checks can be turned off while the server is out of reach.
  await showPageLists(undefined);
  await review(saved).catch((error) => say(output, ["warning", reasonOf(error)]));
} else {
  say(output, NO_SERVER);
}
