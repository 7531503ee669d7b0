// How every part of the extension reaches the server.
import { type Client, type ClientOptions, createClient, type DatasetInfo, UnaskedError } from "unasked";

/** The engines that stay private when the server cheats. The SDK refuses the others unless it is told to allow them. */
const ACCEPTED_ENGINES = ["packed", "simple", "frodo", "download"];

/**
 * The browser adds these by itself, and `fetch` cannot leave them out. `Origin` holds an id that is different for each
 * install, so it would link all of a person's sign-ins. The others tell people apart by their settings and devices.
 */
const TELLING_HEADERS = [
  "Origin",
  "Referer",
  "Accept-Language",
  "DNT",
  "Sec-GPC",
  "Save-Data",
  "Sec-CH-UA",
  "Sec-CH-UA-Mobile",
  "Sec-CH-UA-Platform",
];

const SAME_HEADERS_FOR_ALL: chrome.declarativeNetRequest.Rule = {
  id: 1,
  condition: { initiatorDomains: [location.hostname], resourceTypes: ["xmlhttprequest"] },
  action: {
    type: "modifyHeaders",
    requestHeaders: [
      ...TELLING_HEADERS.map((header) => ({ header, operation: "remove" as const })),
      { header: "User-Agent", operation: "set", value: "Unasked" },
    ],
  },
};

/** The browser does not let the extension act on the server's address, so its headers would go out unchanged. */
export class NoAccessError extends Error {}

export const accessTo = (url: string): chrome.permissions.Permissions => {
  const { protocol, hostname } = new URL(url);
  return { origins: [`${protocol}//${hostname}/*`] };
};

let ruleInPlace: Promise<void> | undefined;

async function fetchUnmarked(url: string, init: RequestInit): Promise<Response> {
  if (!(await chrome.permissions.contains(accessTo(url)))) throw new NoAccessError();
  ruleInPlace ??= chrome.declarativeNetRequest.updateSessionRules({
    removeRuleIds: [SAME_HEADERS_FOR_ALL.id],
    addRules: [SAME_HEADERS_FOR_ALL],
  });
  await ruleInPlace;
  return fetch(url, init);
}

export function connect(url: string, options: Pick<ClientOptions, "worker"> = {}): Client {
  return createClient({ ...options, url, fetch: fetchUnmarked });
}

export function listDatasets(client: Client, signal?: AbortSignal): Promise<DatasetInfo[]> {
  return client.info({ signal, timeoutMs: 10_000 }).catch((error) => {
    // Every Unasked server has this route, so a 404 means a wrong address and not a missing dataset.
    throw error.status === 404 ? new UnaskedError("invalid-manifest", error.message) : error;
  });
}

export const isAccepted = ({ engine }: DatasetInfo) => ACCEPTED_ENGINES.includes(engine);

/** The datasets of one kind, the largest first. */
export const ofKind = (datasets: DatasetInfo[], kind: string) =>
  datasets.filter((dataset) => dataset.kind === kind).sort((a, b) => b.records - a.records);

/** The sets that a page's address can be looked up in. */
export const pageLists = (datasets: DatasetInfo[]) =>
  ofKind(datasets, "set").filter(({ keys }) => keys === "url" || keys === "host");
