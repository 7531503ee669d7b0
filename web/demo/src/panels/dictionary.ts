import { MEANINGS, WORDS } from "../../datasets/catalog.mjs";
import { Bench, type Outcome } from "../bench.js";
import { element } from "../dom.js";
import { formatCount } from "../format.js";
import { onFirstFocus, onSubmit } from "../forms.js";
import { compareKey, compareSearch } from "../trace/comparison.js";
import { describeSearch, type Meaning } from "./search-results.js";

const SEARCH_FORM = "#search";
const INVALID_SEARCH = "A search needs from one to eight words.";

function describe(word: string, definitions: string | undefined): Outcome {
  if (definitions === undefined) {
    const text = "The server cannot tell that you missed. WordNet lists base forms: try “cat” for “cats”.";
    return { tone: "plain", title: "Not in the dictionary", text };
  }
  const senses = definitions.split("\n").map((sense) => element("li", {}, sense));
  return {
    tone: "plain",
    title: word,
    text: formatCount(senses.length, "meaning"),
    details: element("ol", { className: "senses", tabIndex: 0, ariaLabel: "Meanings" }, ...senses),
  };
}

/** The visitor chooses between a lookup and a search. A search that followed a miss would show the server the miss. */
export function mountDictionary(panel: HTMLElement) {
  const bench = new Bench(panel);
  const words = bench.client.dataset(WORDS);
  onFirstFocus(bench, () => words.preload());
  onSubmit(bench, (word) =>
    bench.run("Looking it up…", async (options) => ({
      ...describe(word, await words.getText(word, options)),
      comparison: await compareKey(word),
    })),
  );

  const meanings = bench.client.dataset(MEANINGS);
  const search = (text: string) =>
    bench.run(
      "Searching…",
      async (options) => ({
        ...describeSearch(text, await meanings.search<Meaning>(text, options)),
        comparison: compareSearch(),
      }),
      { invalidInput: INVALID_SEARCH },
    );
  onFirstFocus(bench, () => meanings.preload(), SEARCH_FORM);
  onSubmit(bench, search, SEARCH_FORM);
}
