import type { PasswordResult } from "unasked";
import { PASSWORDS } from "../../datasets/catalog.mjs";
import { Bench, type Outcome } from "../bench.js";
import { find } from "../dom.js";
import { formatCount, formatNumber } from "../format.js";
import { onFirstFocus, onSubmit } from "../forms.js";
import { comparePassword } from "../trace/comparison.js";

const REVEALED_BITS = 4;

function describe({ breached, count, rank, banned }: PasswordResult): Outcome {
  if (!breached) {
    const text = "That alone does not make it strong: it should also be long, and used nowhere else.";
    return { tone: "good", title: "Not in this list", text };
  }
  let fact = "It is in the list.";
  if (rank !== null) fact = `It is number ${formatNumber(rank)} among the commonest passwords.`;
  if (count !== null) fact = `It was seen ${formatCount(count, "time")} in breaches.`;
  if (banned) fact = "The list's owner has banned it.";
  return { tone: "bad", title: "Breached", text: `${fact} Do not use it anywhere.` };
}

export function mountPassword(panel: HTMLElement) {
  const bench = new Bench(panel);
  onFirstFocus(bench, () => bench.client.preload({ dataset: PASSWORDS }));
  const choice = find<HTMLInputElement>(panel, ".trade input");
  const revealing = bench.makeClient({ revealBits: REVEALED_BITS });
  onSubmit(bench, (password) => {
    const [client, bits] = choice.checked ? [revealing, REVEALED_BITS] : [bench.client, 0];
    return bench.run("Checking…", async (options) => ({
      ...describe(await client.checkPassword(password, { ...options, dataset: PASSWORDS })),
      comparison: await comparePassword(password, bits),
    }));
  });
}
