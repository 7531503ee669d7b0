// Existing Pwned Passwords clients, unmodified, against `unasked proxy`. It needs a debug build, Python and pip.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { pwnedPassword, pwnedPasswordRange } from "hibp";
import { binaryPath, tools } from "../../../scripts/paths.js";

const DJANGO_VALIDATORS = ["pwned-passwords-django==5.2.0", "django-pwned-passwords==4.1.0"];
const COUNTS = { tulip: 1352, grüße: 209_972_844, "not breached": 0 };

const binary = process.env.UNASKED_BIN ?? binaryPath("debug");
const folder = mkdtempSync(join(tmpdir(), "unasked-"));
const children = [];
const cleanUp = () => {
  for (const child of children) child.kill();
  rmSync(folder, { recursive: true, force: true });
};
process.once("exit", cleanUp);

function build(name, input, flags = ["--full-hashes", "--hash", name]) {
  const out = join(folder, name);
  execFileSync(binary, ["build", "passwords", "-", ...flags, "--out", out], { input });
  return out;
}

async function listen(...args) {
  const child = spawn(binary, [...args, "--listen", "127.0.0.1:0"], { stdio: ["ignore", "pipe", "inherit"] });
  children.push(child);
  for await (const line of createInterface(child.stdout)) {
    const url = /http:\S+/.exec(line)?.[0];
    if (url) return url;
  }
  throw new Error(`unasked ${args[0]} stopped`);
}

const sha1 = (password) => createHash("sha1").update(password).digest("hex");
const hashes = Object.entries(COUNTS).map(([password, count]) => `${sha1(password)}:${count}`);
const datasets = [build("sha1", hashes.join("\n")), build("ntlm", "8846F7EAEE8FB117AD06BDD830B7586C:77")];
const baseUrl = await listen("proxy", "--url", await listen("serve", ...datasets));
after(cleanUp);

test("npm hibp", async () => {
  for (const addPadding of [false, true]) {
    for (const [password, count] of Object.entries(COUNTS)) {
      assert.equal(await pwnedPassword(password, { baseUrl, addPadding }), count);
    }
  }
  const range = await pwnedPasswordRange("8846F", { baseUrl, mode: "ntlm" });
  assert.deepEqual(range, { "7EAEE8FB117AD06BDD830B7586C": 77 });
  await assert.rejects(pwnedPasswordRange("8846", { baseUrl }), /five hex digits/);
});

/** Runs a script of this folder with some packages from PyPI, and gives the JSON that it prints. */
function python(script, requirements, args) {
  const packages = join(tools, requirements.join("-").replaceAll("==", "-"));
  if (!existsSync(packages)) {
    execFileSync("python3", ["-m", "pip", "install", "--quiet", "--target", packages, ...requirements]);
  }
  const path = fileURLToPath(new URL(script, import.meta.url));
  const env = { ...process.env, PYTHONPATH: packages, NO_PROXY: "127.0.0.1", no_proxy: "127.0.0.1" };
  return JSON.parse(execFileSync("python3", [path, ...args], { env, encoding: "utf8" }));
}

test("PyPI pyhibp", () => {
  const counts = python("with_pyhibp.py", ["pyhibp==4.2.0"], [baseUrl, ...Object.keys(COUNTS)]);
  assert.deepEqual(counts, [Object.values(COUNTS), Object.values(COUNTS)]);
});

test("Django's validators refuse a breached password, but accept it without full hashes", async () => {
  const accepted = (url) => python("with_django.py", DJANGO_VALIDATORS, [url, "grüße", "not breached"]);
  assert.deepEqual(accepted(baseUrl), Array(2).fill([false, true]));
  const fingerprints = build("fingerprints", hashes.join("\n"), []);
  const mistaken = await listen("proxy", "--url", await listen("serve", fingerprints));
  assert.deepEqual(accepted(mistaken), Array(2).fill([true, true]));
});
