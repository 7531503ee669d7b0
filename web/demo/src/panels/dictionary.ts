import { WORDS } from "../../datasets/catalog.mjs";
import { Bench, type Outcome } from "../bench.js";
import { element } from "../dom.js";
import { formatCount } from "../format.js";
import { onFirstFocus, onSubmit } from "../forms.js";
import { compareKey } from "../trace/comparison.js";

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
}
