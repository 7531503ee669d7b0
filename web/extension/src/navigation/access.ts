// The permissions that page checks need. They are optional, so an install that checks no page does not have them.

const { optional_permissions: permissions = [] } = chrome.runtime.getManifest() as chrome.runtime.ManifestV3;

export const PAGE_ACCESS: chrome.permissions.Permissions = { permissions };

/** Firefox lets an extension hold a page until its answer has come. Chromium does not. */
export const CAN_HOLD = permissions.some((name: string) => name === "webRequestBlocking");

export const WEB_PAGES = ["http://*/*", "https://*/*"];

export const TOP_LEVEL: chrome.webRequest.RequestFilter = { urls: WEB_PAGES, types: ["main_frame"] };
