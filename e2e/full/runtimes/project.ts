import { cpSync } from "node:fs";
import { join } from "node:path";
import { root } from "../../support/server.js";
import { newProject } from "../outside.js";

/** A path inside the packages that these tests install. */
export const installed = (path: string) => join(root, "e2e/full/node_modules", path);

/** A copy of `projects/runtimes` outside the checkout, which has the SDK as npm would install it. */
export function projectWithSdk(): string {
  const project = newProject();
  for (const name of ["package.json", "dist"]) {
    cpSync(join(root, "web/sdk", name), join(project, "node_modules/unasked", name), { recursive: true });
  }
  return join(project, "runtimes");
}
