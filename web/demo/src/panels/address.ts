import { NETWORK_COUNT, NETWORKS } from "../../datasets/catalog.mjs";
import { Bench, type Outcome } from "../bench.js";
import { formatNumber } from "../format.js";
import { onFirstFocus, onSubmit } from "../forms.js";
import { compareAddress } from "../trace/comparison.js";

interface Network {
  asn: string;
  name: string;
}

const INVALID = "That is not an IP address. Try one like 1.1.1.1 or 2606:4700::1111.";

function describe(network: Network | undefined): Outcome {
  if (!network) {
    const title = `Not in the ${formatNumber(NETWORK_COUNT)} largest networks`;
    return { tone: "plain", title, text: "It may belong to a smaller one, or be private or unused." };
  }
  const text = `The address is in a range of autonomous system ${network.asn}.`;
  return { tone: "plain", title: network.name || `AS${network.asn}`, text };
}

export function mountAddress(panel: HTMLElement) {
  const bench = new Bench(panel);
  const networks = bench.client.dataset(NETWORKS);
  onFirstFocus(bench, () => networks.preload());
  onSubmit(bench, (address) =>
    bench.run(
      "Looking it up…",
      async (options) => ({
        ...describe(await networks.getJson<Network>(address, options)),
        comparison: compareAddress(),
      }),
      { invalidInput: INVALID },
    ),
  );
}
