// Firefox: a page is held until the answers for all of its addresses have come.
// What is held is the last response, and not the first request. Redirects therefore run at their own pace, and their
// queries are the same after a hit as after a miss.
import { TOP_LEVEL } from "./access.js";
import { warn } from "./stops.js";
import { type Stop, withTab } from "./tabs.js";
import { visit } from "./visits.js";

/** After this a page is shown unanswered, so that a silent server cannot stop all browsing. */
const HOLD_MS = 5000;
/** How long a warning waits for a listed site to finish its redirects. */
const REDIRECTS_MS = 3000;
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];

type Response = chrome.webRequest.BlockingResponse;

interface Load {
  requestId: string;
  stops: Promise<Stop | undefined>[];
  isListed: boolean;
  /** Whether the page has been let into the tab. */
  isShown: boolean;
  /** Settles when no more redirects can come. */
  ended: Promise<void>;
  end(): void;
}

/** The latest load in each tab. */
const loads = new Map<number, Load>();

const delay = (ms: number) => new Promise<void>((resolve) => setTimeout(resolve, ms));

function newLoad(requestId: string): Load {
  let end = () => {};
  const ended = new Promise<void>((resolve) => {
    end = resolve;
  });
  return { requestId, stops: [], isListed: false, isShown: false, ended, end };
}

function loadOf({ tabId, requestId }: { tabId: number; requestId: string }): Load | undefined {
  const load = loads.get(tabId);
  return load?.requestId === requestId ? load : undefined;
}

async function warnAtEnd(tabId: number, load: Load, stop: Stop) {
  load.isListed = true;
  await Promise.race([load.ended, delay(REDIRECTS_MS)]);
  if (load.isShown) {
    await withTab(tabId, ({ stops }) => {
      for (const each of stops) each.isLate ||= each.ticket === stop.ticket;
    });
  }
  const isLatest = loads.get(tabId) === load;
  if (isLatest || load.isShown) await warn(tabId, stop, { loadReplace: isLatest && load.isShown });
}

async function hold(load: Load): Promise<Response> {
  await Promise.race([Promise.all(load.stops), delay(HOLD_MS)]);
  if (load.isListed) load.end();
  return { cancel: load.isListed };
}

async function onRequest(details: chrome.webRequest.OnBeforeRequestDetails): Promise<Response> {
  const { tabId, requestId, url, method } = details;
  if (tabId < 0) return {};
  const known = loadOf(details);
  const load = known ?? newLoad(requestId);
  loads.set(tabId, load);
  const { stop } = await visit(tabId, url, known ? "continues" : "begins");
  load.stops.push(stop);
  void stop.then((found) => found && warnAtEnd(tabId, load, found));
  // What a form holds must not reach a listed site.
  return method === "GET" ? {} : hold(load);
}

async function onResponse(details: chrome.webRequest.OnHeadersReceivedDetails): Promise<Response> {
  const { statusCode, responseHeaders = [] } = details;
  const load = loadOf(details);
  const hasLocation = responseHeaders.some(({ name, value }) => name.toLowerCase() === "location" && value);
  if (!load || (REDIRECT_STATUSES.includes(statusCode) && hasLocation)) return {};
  const response = await hold(load);
  load.isShown = !response.cancel;
  load.end();
  return response;
}

const onError = (details: chrome.webRequest.WebRequestDetails) => loadOf(details)?.end();

/** A page from a site's service worker may have had no response to hold. */
function onCompleted(details: chrome.webRequest.WebRequestDetails) {
  const load = loadOf(details);
  if (load) load.isShown = true;
  load?.end();
}

/** The types are Chromium's, where a listener cannot give a promise. */
const blocking = <Details>(listener: (details: Details) => Promise<Response>) =>
  listener as (details: Details) => Response;

export const forgetLoad = (tabId: number) => loads.delete(tabId);

export function holdListedPages() {
  const events = chrome.webRequest;
  events.onBeforeRequest.removeListener(blocking(onRequest));
  events.onBeforeRequest.addListener(blocking(onRequest), TOP_LEVEL, ["blocking"]);
  events.onHeadersReceived.removeListener(blocking(onResponse));
  events.onHeadersReceived.addListener(blocking(onResponse), TOP_LEVEL, ["blocking", "responseHeaders"]);
  events.onErrorOccurred.removeListener(onError);
  events.onErrorOccurred.addListener(onError, TOP_LEVEL);
  events.onCompleted.removeListener(onCompleted);
  events.onCompleted.addListener(onCompleted, TOP_LEVEL);
}
