// The option `wasmModule`. Cloudflare's own runtime is in e2e/full/runtimes.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type ClientOptions, createClient, readVaultExport } from "unasked";
import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import { passwordList } from "../support/data.js";
import { buildDataset, root, scratchFolder, unasked } from "../support/server.js";
import { outline, Site } from "../support/site.js";
import {
  allowEngines,
  checkPassword,
  FOUND,
  getText,
  QUESTIONS,
  type Question,
  questionDatasets,
} from "./module-questions.js";

const bytesOf = (name: string) => readFileSync(join(root, `web/sdk/dist/wasm/${name}.wasm`));
const compiled = (name: string) => new WebAssembly.Module(bytesOf(name));
const adviceFor = (file: string) => expect.stringContaining(`import wasmModule from "unasked/wasm/${file}.wasm"`);

let site: Site;
beforeAll(async () => {
  site = await Site.serve(await questionDatasets());
});
afterEach(() => vi.restoreAllMocks());
afterAll(Site.stopAll);

async function ask(options: Partial<ClientOptions>, { dataset, method, args }: Question): Promise<unknown> {
  const client = createClient({ url: site.url, allowEngines, worker: false, ...options });
  return Reflect.get(
    dataset ? client.dataset(dataset) : client,
    method,
  )(...args)
    .catch(({ code, message }: Error & { code: string }) => ({ code, message }))
    .finally(() => client.close());
}

test.each([
  ["packed", []],
  ["oprf", ["packed"]],
  ["kinds", ["packed", "oprf"]],
  ["hinted", ["packed", "oprf", "kinds"]],
  ["bfv", ["packed", "oprf", "kinds"]],
  ["group", ["packed", "oprf", "kinds"]],
])("%s.wasm answers what it has the code for, and names the file for the rest", async (given, smaller: string[]) => {
  const wasmModule = compiled(given);
  for (const [file, question, answer] of QUESTIONS) {
    const canAnswer = [given, ...smaller].includes(file);
    const expected = canAnswer ? answer : { code: "wasm-unavailable", message: adviceFor(file) };
    expect.soft([question, await ask({ wasmModule }, question)]).toMatchObject([question, expected]);
  }
});

test("the server cannot tell from the requests which file was given", async () => {
  const traffic = async (options: Partial<ClientOptions>) =>
    outline(await site.capture(() => ask(options, getText("plain"))));
  expect(await traffic({ wasmModule: compiled("hinted") })).toEqual(await traffic({}));
});

test("a worker takes the module too", async () => {
  expect(await ask({ wasmModule: compiled("hinted"), worker: true }, getText("frodo"))).toBe("open");
});

test("a pinned key needs oprf.wasm", async () => {
  const dataset = await buildDataset(passwordList(undefined, ["--sign-key", join(scratchFolder(), "key")]));
  const { publisher_key: publisherKey } = JSON.parse(await unasked("info", dataset, "--json"));
  const { url } = await Site.serve([dataset]);
  const check = (file: string) => ask({ url, publisherKey, wasmModule: compiled(file) }, checkPassword("hunter2"));
  expect(await check("packed")).toEqual({ code: "wasm-unavailable", message: adviceFor("oprf") });
  expect(await check("oprf")).toEqual(FOUND);
});

test("an export needs vault.wasm, which serves no client", async () => {
  const read = (file: string) => readVaultExport("username,password\nann,x", { wasmModule: compiled(file) });
  expect((await read("vault")).entries).toMatchObject([{ password: "x" }]);
  await expect(read("kinds")).rejects.toMatchObject({ code: "wasm-unavailable", message: adviceFor("vault") });
  expect(await ask({ wasmModule: compiled("vault") }, getText("plain"))).toMatchObject({
    message: adviceFor("packed"),
  });
});

test("anything but one of the package's files is refused", async () => {
  const empty = new WebAssembly.Module(bytesOf("packed").subarray(0, 8));
  for (const wasmModule of [bytesOf("packed"), "/packed.wasm", { default: compiled("packed") }, empty]) {
    const refusal = { code: "invalid-input", message: expect.stringMatching(/^wasmModule /) };
    expect(await ask({ wasmModule }, getText("plain"))).toEqual(refusal);
  }
});

test("a server runtime that forbids compiling is told of wasmModule, and not of a CSP", async () => {
  site.files["/own/packed.wasm"] = { body: bytesOf("packed") };
  const options = { wasmUrl: `${site.url}/own` };
  vi.spyOn(WebAssembly, "compile").mockRejectedValue(new Error("code generation is not allowed"));
  expect(await ask(options, getText("plain"))).toEqual({ code: "wasm-blocked", message: adviceFor("packed") });
  expect(await ask({ ...options, wasmModule: compiled("packed") }, getText("plain"))).toBe("open");
});
