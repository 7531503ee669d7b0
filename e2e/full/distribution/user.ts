// A user who has the release's files and a few common programs, but no Rust, no checkout and no registry.
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { expect, onTestFinished } from "vitest";
import { releaseFolder } from "../../../scripts/distribution/files.js";
import { findPrograms } from "../../../scripts/paths.js";

export { version } from "../../../scripts/distribution/version.js";

const PROGRAMS = ["node", "npm", "npx", "sh", "tar", "gzip", "sha256sum", "qemu-aarch64", "buildah"];

const CHECK_JS = `import { createClient } from "unasked";
const client = createClient({ url: process.argv[2] });
for (const password of ["hunter2", "not in the list"]) console.log((await client.checkPassword(password)).breached);
`;

export class User {
  readonly home = mkdtempSync(join(tmpdir(), "unasked-user-"));
  readonly downloads = join(this.home, "downloads");
  readonly #env = {
    HOME: this.home,
    PATH: join(this.home, "bin"),
    npm_config_offline: "true",
    npm_config_registry: "http://registry.invalid",
    npm_config_audit: "false",
    npm_config_update_notifier: "false",
    PIP_NO_INDEX: "1",
    PIP_DISABLE_PIP_VERSION_CHECK: "1",
  };

  constructor() {
    cpSync(releaseFolder, this.downloads, { recursive: true });
    mkdirSync(this.#env.PATH);
    for (const name of PROGRAMS) {
      const [program] = findPrograms(name);
      if (!program) throw new Error(`these tests need ${name}`);
      symlinkSync(program, join(this.#env.PATH, name));
    }
    // The one on PATH may be a version manager's script, which needs that manager.
    const python = execFileSync("python3", ["-c", "import sys; print(sys.executable)"], { encoding: "utf8" });
    symlinkSync(python.trim(), join(this.#env.PATH, "python3"));
    writeFileSync(join(this.home, "package.json"), '{ "private": true, "type": "module" }');
    writeFileSync(join(this.home, "passwords.txt"), "123456\npassword\nhunter2\n");
    writeFileSync(join(this.home, "check.js"), CHECK_JS);
  }

  /** The path of the one download whose name fits. */
  download(name: string | RegExp): string {
    const fits = readdirSync(this.downloads).filter((file) =>
      typeof name === "string" ? file === name : name.test(file),
    );
    expect(fits, `downloads named ${name}`).toHaveLength(1);
    return join(this.downloads, fits[0] as string);
  }

  /** Gives what a program prints, and rejects unless it exits with 0. */
  async run(program: string, ...args: string[]): Promise<string> {
    return (await promisify(execFile)(program, args, { cwd: this.home, env: this.#env })).stdout.trim();
  }

  /** Starts a command that ends in `serve DATASET`, for the rest of the test. */
  async serve(program: string, ...args: string[]) {
    // In a group of its own, so that whatever it starts ends with it.
    const child = spawn(program, [...args, "--listen", "127.0.0.1:0", "--log-level", "warn"], {
      cwd: this.home,
      env: this.#env,
      detached: true,
      stdio: ["ignore", "pipe", "inherit"],
    });
    const closed = once(child, "close");
    onTestFinished(async () => {
      if (!child.stdout.closed) process.kill(-(child.pid as number), "SIGTERM");
      await closed;
    });
    const { value: line } = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
    expect(line).toMatch(/^Listening on http:\/\/127\.0\.0\.1:\d+$/);
    const url: string = line.replace("Listening on ", "");
    await expect.poll(async () => (await fetch(`${url}/readyz`)).status, { timeout: 120_000 }).toBe(200);
    return { url, child, closed };
  }

  /** With the installed SDK, against a dataset of passwords.txt. */
  async expectChecksFromNode(url: string) {
    expect(await this.run("node", "check.js", url)).toBe("true\nfalse");
  }

  remove() {
    rmSync(this.home, { recursive: true, force: true });
  }
}
