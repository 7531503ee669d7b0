// Plain local answers to the questions that the product answers privately. They follow the docs and share no code with
// it, so the tests and the benchmark can compare the two.

/** @param {string} text */
export function wordsOf(text) {
  const bare = text.toLowerCase().normalize("NFD").replace(/\p{M}/gu, "");
  return bare.match(/[\p{L}\p{N}]+/gu) ?? [];
}

/**
 * An exact search by BM25. It gives the positions of all records that match, the best first.
 * @param {string[][]} records the texts of each, the weightiest first
 * @returns {(query: string) => number[]}
 */
export function plainSearch(records) {
  /** @type {Map<string, Map<number, number>>} */
  const lists = new Map();
  const lengths = records.map((texts, record) => {
    let length = 0;
    for (const [column, text] of texts.entries()) {
      for (const word of wordsOf(text)) {
        const list = lists.get(word) ?? new Map();
        lists.set(word, list.set(record, (list.get(record) ?? 0) + 1 + 3 * (texts.length - 1 - column)));
        length++;
      }
    }
    return length;
  });
  const mean = lengths.reduce((sum, length) => sum + length) / records.length;

  /** The score of each record that has a word or, if it is the last, a word that starts with it. */
  const scores = (/** @type {string} */ word, /** @type {boolean} */ isLast) => {
    /** @type {Map<number, number>} */
    const found = new Map();
    for (const term of isLast ? [...lists.keys()].filter((term) => term.startsWith(word)) : [word]) {
      const list = lists.get(term) ?? new Map();
      const weight = term === word ? Math.log1p((records.length - list.size + 0.5) / (list.size + 0.5)) : 0.5;
      for (const [record, count] of list) {
        const score = (weight * count * 2.2) / (count + 1.2 * (0.25 + (0.75 * (lengths[record] ?? 0)) / mean));
        found.set(record, Math.max(score, found.get(record) ?? 0));
      }
    }
    return found;
  };
  return (query) => {
    const earlier = wordsOf(query);
    const last = scores(earlier.pop() ?? "", true);
    const others = [...new Set(earlier)].map((word) => scores(word, false));
    const matches = [...last].filter(([record]) => others.every((list) => list.has(record)));
    const totals = matches.map(([record, score]) => ({
      record,
      total: others.reduce((sum, list) => sum + (list.get(record) ?? 0), score),
    }));
    return totals.sort((a, b) => b.total - a.total || a.record - b.record).map(({ record }) => record);
  };
}

/**
 * Numbers from 0 up to a bound, the same for the same seed.
 * @param {number} seed
 */
export function seeded(seed) {
  let state = seed;
  return (/** @type {number} */ bound) => {
    state = (state + 0x9e3779b9) | 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    const word = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return Math.floor((((word ^ (word >>> 15)) >>> 0) / 2 ** 32) * bound);
  };
}

/**
 * Searches of 1, 2 and 3 words in turn, each drawn from one random record, so that common words come up as often as
 * they occur. With `cutsLast`, the last word keeps only its first three or more letters.
 * @param {string[][]} records
 * @param {number} count
 */
export function seededSearches(records, count, cutsLast = false) {
  const below = seeded(17);
  return Array.from({ length: count }, (_, at) => {
    const words = [...new Set(wordsOf(records[below(records.length)]?.join(" ") ?? ""))];
    const chosen = Array.from(
      { length: Math.min(1 + (at % 3), words.length) },
      () => words.splice(below(words.length), 1)[0] ?? "",
    );
    const last = chosen.pop() ?? "";
    return [...chosen, cutsLast ? last.slice(0, 3 + below(Math.max(1, last.length - 3))) : last].join(" ");
  });
}
