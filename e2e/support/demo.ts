import { join } from "node:path";
import { buildDemoDatasets } from "../../web/demo/datasets/index.mjs";
import { binary, root, type Server, startServer } from "./server.js";

/** Serves the built demo as `npm start` does, with all of its datasets or `only` some. */
export async function startDemo(only?: string[]): Promise<Server> {
  const datasets = await buildDemoDatasets({ binary, folder: join(root, "test-results/demo-data"), only });
  return startServer(datasets, ["--web", join(root, "web/demo/dist")]);
}
