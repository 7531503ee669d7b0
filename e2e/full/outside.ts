// Projects outside the checkout, as users have them.
import { execFile } from "node:child_process";
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { COMMON, once, passwordList } from "../support/data.js";

/** Less what `npm test` tells its own children, which would point another npm at this checkout. */
export const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_config_.*prefix|^INIT_CWD/.test(name))),
  NEXT_TELEMETRY_DISABLED: "1",
  NO_COLOR: "1",
};

export const run = (cwd: string, program: string, ...args: string[]) => runWith({}, cwd, program, ...args);

export async function runWith(settings: NodeJS.ProcessEnv, cwd: string, program: string, ...args: string[]) {
  const finished = promisify(execFile)(program, args, { cwd, env: { ...env, ...settings }, maxBuffer: 1 << 26 });
  const { stdout } = await finished.catch((error) => Promise.reject(new Error(`${error.message}\n${error.stdout}`)));
  return stdout;
}

/** A copy of `projects/`, which is removed when the tests end. */
export function newProject(): string {
  const folder = mkdtempSync(join(tmpdir(), "unasked-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  cpSync(join(import.meta.dirname, "projects"), folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), '{ "private": true, "type": "module" }');
  return folder;
}

/** What `projects/lookups.js` gives. */
export const EXPECTED = "3 3 3 1 true 1";

export const projectDatasets = () =>
  Promise.all([passwordList(), passwordList(COMMON, ["--engine", "simple"], "hinted")].map(once));
