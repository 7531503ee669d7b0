import type { CheckRequest } from "../messages.js";
import { watchPasswordFields } from "./fields.js";
import { hideNotice, prepareNotice } from "./notice-frame.js";

watchPasswordFields({
  async onEntered(field) {
    const showNotice = prepareNotice(field);
    const request: CheckRequest = { kind: "check", password: field.value };
    try {
      const ticket = await chrome.runtime.sendMessage<CheckRequest, string | null>(request);
      if (ticket) showNotice(ticket);
    } catch {
      // The extension was updated or removed after this page loaded.
    }
  },
  onEdited: hideNotice,
});
