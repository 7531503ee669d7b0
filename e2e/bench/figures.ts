export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

export const kib = (bytes: number) => `${(bytes / 1024).toFixed(1)} KiB`;
export const ms = (time: number) => `${time.toFixed(1)} ms`;

export function print(figures: Record<string, string>): void {
  for (const [name, figure] of Object.entries(figures)) console.log(`${name.padEnd(56)}${figure.padStart(12)}`);
}
