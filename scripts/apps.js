import { run, step } from "./run.js";

/** @param {"demo" | "extension"} name */
export function buildApp(name) {
  return step(`Building the ${name}`, () => run("npm", ["run", "--silent", "build", "--workspace", `web/${name}`]));
}
