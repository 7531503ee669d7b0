import type { SearchResult } from "unasked";
import type { Outcome } from "../bench.js";
import { element } from "../dom.js";
import { formatCount } from "../format.js";

export interface Meaning {
  word: string;
  definition: string;
}

const MOST_RESULTS = 10;

/** Each result is shown whole. Fetching one on a click would tell the server that something was found. */
export function describeSearch(words: string, { results, complete }: SearchResult<Meaning>): Outcome {
  const caveat = complete ? "" : " Some matches may be missing: try rarer words.";
  if (results.length === 0) {
    const title = complete ? "No match" : "No match found";
    return { tone: "plain", title, text: `For “${words}”, among the common meanings.${caveat}` };
  }
  const items = results.map(({ word, definition }) => element("li", {}, element("b", {}, word), " ", definition));
  return {
    tone: "plain",
    title:
      results.length < MOST_RESULTS ? formatCount(results.length, "result") : `The first ${results.length} results`,
    text: `For “${words}”.${caveat}`,
    details: element("ol", { className: "senses", tabIndex: 0, ariaLabel: "Results" }, ...items),
  };
}
