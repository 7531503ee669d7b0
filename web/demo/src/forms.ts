import type { Bench } from "./bench.js";
import { find } from "./dom.js";

/**
 * Calls `ask` with the values of a form's fields when it is submitted, or one of its
 * examples is chosen. Never on a keystroke, whose timing the server would see.
 */
export function onSubmit(bench: Bench, ask: (...values: string[]) => void, selector = "form") {
  const form = find<HTMLFormElement>(bench.panel, selector);
  const inputs = [...form.querySelectorAll("input")];
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    bench.controls = form;
    ask(...inputs.map((input) => input.value));
    bench.scrollToResult();
  });
  // An old verdict beside new text would read as a verdict on that text.
  form.addEventListener("input", () => bench.clearResult());
  for (const example of form.querySelectorAll<HTMLElement>(".examples button")) {
    example.addEventListener("click", () => {
      const values = example.dataset.values?.split(" ") ?? [example.textContent];
      inputs.forEach((input, at) => {
        input.value = values[at] ?? "";
      });
      form.requestSubmit();
    });
  }
}

/** Runs `preload` when a field first gets the focus. If it fails, the lookup tries again and reports it. */
export function onFirstFocus(bench: Bench, preload: () => Promise<void>, selector = "form") {
  find(bench.panel, `${selector} input`).addEventListener("focus", () => preload().catch(() => {}), { once: true });
}

export function addRevealButtons() {
  for (const field of document.querySelectorAll(".secret")) {
    const input = find<HTMLInputElement>(field, "input");
    const button = find(field, "button");
    button.addEventListener("click", () => {
      const reveal = input.type === "password";
      input.type = reveal ? "text" : "password";
      button.textContent = reveal ? "Hide" : "Show";
    });
  }
}
