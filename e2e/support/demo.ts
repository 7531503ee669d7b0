import { readdirSync, readFileSync } from "node:fs";
import { extname, join } from "node:path";
import { buildDemoDatasets } from "../../web/demo/datasets/index.mjs";
import { binary, root, type Server, startServer } from "./server.js";
import type { Site } from "./site.js";

const BUILT_DEMO = join(root, "web/demo/dist");
const TYPES: Record<string, string> = { ".css": "text/css", ".svg": "image/svg+xml" };

/** Builds all of the demo's datasets or `only` some, and gives their paths. */
export const demoDatasets = (only?: string[]) =>
  buildDemoDatasets({ binary, folder: join(root, "test-results/demo-data"), only });

/** Serves the built demo as `npm start` does, with all of its datasets or `only` some. */
export async function startDemo(only?: string[]): Promise<Server> {
  return startServer(await demoDatasets(only), ["--web", BUILT_DEMO]);
}

/** Puts the built demo on a site, where a test can watch and spoil its requests. */
export function serveDemoFrom(site: Site): void {
  for (const file of readdirSync(BUILT_DEMO, { recursive: true, encoding: "utf8" }).filter(extname)) {
    const type = TYPES[extname(file)];
    const path = file === "index.html" ? "/" : `/${file}`;
    site.files[path] = { body: readFileSync(join(BUILT_DEMO, file)), headers: type ? { "content-type": type } : {} };
  }
}
