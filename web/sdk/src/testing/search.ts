// The stand-in's search. It matches as a real one does, and keeps the records in their order.
import { invalidKey } from "./sets.js";

function words(text: string): string[] {
  const folded = text.toLowerCase().normalize("NFD");
  return folded.replace(/[\u0300-\u036f]/g, "").match(/[\p{L}\p{N}\p{M}]+/gu) ?? [];
}

export function search(records: readonly object[], text: string): { lines: string; complete: boolean } {
  const earlier = words(text);
  const last = earlier.pop();
  if (last === undefined) throw invalidKey("a search needs a word");
  if (new Set(earlier).size >= 8) throw invalidKey("a search has at most 8 words");
  const matches = records.filter((record) => {
    const own = words(Object.values(record).join(" "));
    return earlier.every((word) => own.includes(word)) && own.some((word) => word.startsWith(last));
  });
  return {
    lines: matches
      .slice(0, 10)
      .map((record) => JSON.stringify(record))
      .join("\n"),
    complete: true,
  };
}
