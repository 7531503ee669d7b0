import { CREDENTIALS } from "../../datasets/catalog.mjs";
import { Bench, type Outcome } from "../bench.js";
import { onSubmit } from "../forms.js";
import { compareUsername } from "../trace/comparison.js";

const STOLEN: Outcome = {
  tone: "bad",
  title: "Stolen",
  text: "This username and password are in the made-up list together.",
};
const ABSENT: Outcome = {
  tone: "good",
  title: "Not in this list",
  text: "This username and password are not in the made-up list together.",
};

export function mountAccount(panel: HTMLElement) {
  const bench = new Bench(panel);
  onSubmit(bench, (username, password) =>
    bench.run("Hashing slowly, on purpose…", async (options) => {
      const { breached } = await bench.client.checkCredential(username, password, { ...options, dataset: CREDENTIALS });
      return { ...(breached ? STOLEN : ABSENT), comparison: compareUsername() };
    }),
  );
}
