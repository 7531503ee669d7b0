/** There is no default server. */
export interface Settings {
  url: string;
  /** The list that passwords are checked against, if the server has one. */
  dataset?: string;
  /** The list that pages are checked against. Only the person's own choice sets it. */
  pageList?: string;
}

export async function loadSettings(): Promise<Settings | undefined> {
  const { settings } = await chrome.storage.local.get<{ settings?: Settings }>("settings");
  return settings;
}

export const saveSettings = (settings: Settings) => chrome.storage.local.set({ settings });

export const forgetSettings = () => chrome.storage.local.remove("settings");
