import { type Client, createClient, type PasswordResult } from "unasked";
import { takeBadgeWarning } from "../badge.js";
import { loadSettings } from "../settings.js";
import { answerOnSubmit, type Message, reasonOf, required, say } from "./page.js";

function describe({ breached, count, rank }: PasswordResult): Message {
  if (!breached) return ["good", "Not in the server’s list of breached passwords."];
  if (count !== null) return ["bad", `Breached. Times seen: ${count.toLocaleString("en")}.`];
  if (rank !== null) return ["bad", `Breached. It is number ${rank.toLocaleString("en")} in the list.`];
  return ["bad", "Breached."];
}

function offerCheck(client: Client, dataset: string) {
  const form = required("#check", HTMLFormElement);
  const password = required("#password", HTMLInputElement);
  answerOnSubmit(form, { busy: "Checking…", failed: "Could not check." }, async (signal) =>
    describe(await client.checkPassword(password.value, { dataset, signal })),
  );
  form.hidden = false;
  password.focus();
}

async function offerLookup(client: Client) {
  const tables = (await client.info()).filter(({ kind }) => kind === "table").sort((a, b) => b.records - a.records);
  const form = required("#lookup", HTMLFormElement);
  const table = required("select", HTMLSelectElement);
  const key = required("#key", HTMLInputElement);
  table.append(...tables.map(({ name }) => new Option(name)));
  answerOnSubmit(form, { busy: "Looking it up…", failed: "Could not look it up." }, async (signal) => {
    const value = await client.dataset(table.value).getText(key.value, { signal });
    if (value === undefined) return ["plain", `Not in ${table.value}.`];
    return ["plain", value || "Found, with an empty value."];
  });
  form.hidden = tables.length === 0;
}

required("#settings", HTMLButtonElement).addEventListener("click", () => chrome.runtime.openOptionsPage());

const warning = await takeBadgeWarning();
if (warning) say(required("#warning", HTMLOutputElement), [warning.breached ? "bad" : "warning", warning.text]);

const settings = await loadSettings();
required("#no-server", HTMLElement).hidden = settings !== undefined;
if (settings) {
  const client = createClient({ url: settings.url });
  required("footer", HTMLElement).textContent = `${new URL(settings.url).host} cannot tell what you ask.`;
  if (settings.dataset) offerCheck(client, settings.dataset);
  await offerLookup(client).catch((error) =>
    say(required("#connection", HTMLOutputElement), ["warning", `Could not list the tables. ${reasonOf(error)}`]),
  );
}
