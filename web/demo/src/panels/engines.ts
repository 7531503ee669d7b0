import { ENGINES, elementsDataset } from "../../datasets/catalog.mjs";
import { Bench } from "../bench.js";
import { find } from "../dom.js";
import { onSubmit } from "../forms.js";
import { compareKey } from "../trace/comparison.js";
import { EngineRow } from "./engine-row.js";

export function mountEngines(panel: HTMLElement) {
  const bench = new Bench(panel, { allowEngines: ENGINES.map((engine) => engine.name) });
  const input = find<HTMLInputElement>(panel, "input");
  const rows = ENGINES.map((engine) => new EngineRow(engine));
  find(panel, "tbody").append(...rows.map((row) => row.element));

  async function run(row: EngineRow, key: string) {
    for (const other of rows) other.select(other === row);
    const showRun = row.showRunning();
    const result = await bench.run(`Asking with ${row.engine}…`, async (options) => {
      const facts = await bench.client.dataset(elementsDataset(row.engine)).getText(key, options);
      return {
        tone: "plain",
        title: facts === undefined ? "No such element" : `${key}: ${facts}`,
        text: `Answered by ${row.engine}.`,
        comparison: await compareKey(key),
      };
    });
    showRun(result);
    return result.state;
  }

  for (const row of rows) {
    row.button.addEventListener("click", () => input.reportValidity() && run(row, input.value));
  }
  onSubmit(bench, async (key) => {
    for (const row of rows) {
      if ((await run(row, key)) === "stopped") break;
    }
  });
}
