/** Goes back as the browser's button does, past the pages that the person never used, or else to an empty page. */
export async function goBack(tabId: number) {
  await chrome.tabs.goBack(tabId).catch(() => chrome.tabs.update(tabId, { url: "about:blank" }));
}
