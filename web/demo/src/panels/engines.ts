import type { CallOptions } from "unasked";
import { ENGINES, elementsDataset } from "../../datasets/catalog.mjs";
import { Bench, type Outcome } from "../bench.js";
import { find } from "../dom.js";
import { onSubmit } from "../forms.js";
import { compareKey } from "../trace/comparison.js";
import { EngineRow } from "./engine-row.js";
import { SetupCosts } from "./setup-costs.js";

export function mountEngines(panel: HTMLElement) {
  const setupCosts = new SetupCosts();
  const bench = new Bench(panel, { allowEngines: ENGINES.map((engine) => engine.name), fetch: setupCosts.fetch });
  const input = find<HTMLInputElement>(panel, "input");
  const rows = ENGINES.map((engine) => new EngineRow(engine));
  find(panel, "tbody").append(...rows.map((row) => row.element));

  async function run(row: EngineRow, key: string, moreFollow = false) {
    const dataset = elementsDataset(row.engine);
    async function ask(options: CallOptions): Promise<Outcome> {
      if (row.hasHint) await setupCosts.measureHint(dataset, options.signal);
      const facts = await bench.client.dataset(dataset).getText(key, options);
      return {
        tone: "plain",
        title: facts === undefined ? "No such element" : `${key}: ${facts}`,
        text: `Answered by ${row.engine}.`,
        comparison: await compareKey(key),
      };
    }
    for (const other of rows) other.select(other === row);
    const showRun = row.showRunning();
    const result = await bench.run(`Asking with ${row.engine}…`, ask, { moreFollow });
    showRun(result, setupCosts.of(dataset));
    return result.state;
  }

  for (const row of rows) {
    row.button.addEventListener("click", () => input.reportValidity() && run(row, input.value));
  }
  onSubmit(bench, async (key) => {
    for (const row of rows) {
      if ((await run(row, key, row !== rows.at(-1))) === "stopped") break;
    }
  });
}
