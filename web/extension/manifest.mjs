import { readFileSync } from "node:fs";

const { version } = JSON.parse(readFileSync(new URL("../sdk/package.json", import.meta.url), "utf8"));
const WEB_PAGES = ["http://*/*", "https://*/*"];
const icons = { 32: "icon-32.png", 128: "icon-128.png" };

const shared = {
  manifest_version: 3,
  name: "Unasked",
  version,
  description:
    "Warns you of breached passwords and harmful pages, without telling the server which password or page it is.",
  icons,
  permissions: ["storage", "declarativeNetRequestWithHostAccess"],
  // Removing headers from a request needs access to its host, and the server may be at any address.
  host_permissions: WEB_PAGES,
  action: { default_popup: "popup.html", default_icon: icons },
  options_ui: { page: "options.html", open_in_tab: true },
  content_scripts: [
    {
      matches: WEB_PAGES,
      js: ["content.js"],
      // Before the page's own listeners, which could stop an event from reaching ours.
      run_at: "document_start",
      all_frames: true,
      match_about_blank: true,
      match_origin_as_fallback: true,
    },
  ],
  content_security_policy: {
    extension_pages: [
      "default-src 'none'",
      "script-src 'self' 'wasm-unsafe-eval'",
      "style-src 'self'",
      "img-src 'self'",
      "connect-src 'self' https: http:",
      "form-action 'none'",
    ].join("; "),
  },
};

const notice = { resources: ["notice.html"], matches: WEB_PAGES };

export const manifests = {
  chromium: {
    ...shared,
    minimum_chrome_version: "130",
    // Asked for when the person picks a list of pages, so an update needs no new consent.
    optional_permissions: ["webNavigation", "webRequest"],
    background: { service_worker: "background.js", type: "module" },
    // A fixed address would let any page test for the extension. Firefox's addresses are random already.
    web_accessible_resources: [{ ...notice, use_dynamic_url: true }],
  },
  firefox: {
    ...shared,
    optional_permissions: ["webRequest", "webRequestBlocking"],
    background: { scripts: ["background.js"], type: "module" },
    web_accessible_resources: [notice],
    browser_specific_settings: {
      gecko: {
        id: "{7d1c5b0e-3f52-4a8e-9c47-b6e20a91d3f8}",
        strict_min_version: "140.0",
        data_collection_permissions: { required: ["none"] },
      },
      gecko_android: { strict_min_version: "142.0" },
    },
  },
};
