import { BLOCKLIST } from "../../datasets/catalog.mjs";
import { Bench, type Outcome } from "../bench.js";
import { onFirstFocus, onSubmit } from "../forms.js";
import { compareUrl } from "../trace/comparison.js";

const LISTED: Outcome = {
  tone: "bad",
  title: "Listed",
  text: "The made-up list has this page, or a folder or site that holds it.",
};
const ABSENT: Outcome = {
  tone: "plain",
  title: "Not in this list",
  text: "That does not make it safe: the list is made up.",
};
const INVALID = "That is not a URL. Try one like https://example.com/page.";

export function mountUrl(panel: HTMLElement) {
  const bench = new Bench(panel);
  const blocklist = bench.client.dataset(BLOCKLIST);
  onFirstFocus(bench, () => blocklist.preload());
  onSubmit(bench, (url) =>
    bench.run(
      "Checking…",
      async (options) => ({ ...((await blocklist.has(url, options)) ? LISTED : ABSENT), comparison: compareUrl() }),
      { invalidInput: INVALID },
    ),
  );
}
