// `npm run build`, and npm's `prepare` hook, which builds the SDK when it is installed from git or from a folder.
import { realpathSync } from "node:fs";
import { sep } from "node:path";
import { root } from "./paths.js";
import { main } from "./run.js";
import { buildSdk } from "./sdk.js";

const { npm_lifecycle_event: hook, npm_command: command, INIT_CWD: startedIn = root } = process.env;
const inCheckout = (realpathSync(startedIn) + sep).startsWith(realpathSync(root) + sep);

// npm also runs the hook when it only installs the checkout's own dependencies.
if (hook !== "prepare" || command === "pack" || !inCheckout) await main(buildSdk);
