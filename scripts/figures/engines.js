// `npm run bench:engines`: every engine on the same tables, into docs/engines.md.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../paths.js";
import { main } from "../run.js";
import { bench, buildServer, fillPage } from "./measure.js";
import { plot } from "./plot.js";
import { costTable, figureTables, responseTable } from "./tables.js";

const LATTICE = ["packed", "simple", "frodo", "sealpir", "mulpir", "xpir", "vectorized"];
const GROUP = ["gentry-ramzan", "elgamal", "damgard-jurik"];
const TABLES = [
  { records: 5000, recordBytes: 288, engines: [...LATTICE, ...GROUP] },
  { records: 2 ** 18, recordBytes: 288, engines: LATTICE },
];

await main(async () => {
  await buildServer();
  const comparisons = TABLES.map(({ records, recordBytes, engines }) => {
    const table = `--records ${records} --record-bytes ${recordBytes}`;
    const results = engines.map((name) => bench(`--engine ${name} ${table} --runs ${GROUP.includes(name) ? 1 : 5}`));
    return { records, recordBytes, results };
  });
  fillPage("engines.md", {
    figures: figureTables(comparisons),
    responses: responseTable(comparisons),
    costs: costTable(comparisons),
  });
  writeFileSync(join(root, "docs/engines.svg"), plot(comparisons));
});
