/** @param {number} value */
export const rounded = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });

/** @param {number} count */
export function bytes(count) {
  const scale = [1e3, 1e6, 1e9].filter((unit) => count >= unit * 0.9995).length;
  return `${rounded(count / 1000 ** scale)} ${["B", "kB", "MB", "GB"][scale]}`;
}

/** @param {number} ms */
export const duration = (ms) => (ms < 999.5 ? `${rounded(ms)} ms` : `${rounded(ms / 1000)} s`);

/** @param {import("./measure.js").Comparison} comparison */
export const title = ({ records, recordBytes }) =>
  `${records.toLocaleString("en")} records of ${recordBytes} B (${bytes(records * recordBytes)})`;
