// The WebAssembly that is shipped takes the same branches for any keys, from their hashes to each request, under
// descriptors that a hostile server has chosen. Valgrind counts the native instructions for the same descriptors.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { blake3 } from "@noble/hashes/blake3.js";
import binaryen from "binaryen";
import { afterEach, expect, test, vi } from "vitest";
import engine from "../../web/sdk/src/wasm/engine.js";
import { buildDataset, root } from "../support/server.js";
import descriptors from "./hostile-descriptors.json" with { type: "json" };

const KEY_SETS = [
  ["correcthorse", "Tr0ub4dor&33", "hunter2", "123456", "zzz"],
  ["A", "letmein", "000000000000", "qwertyuiop", "passw0rd"],
  Array(5).fill("correcthorse"),
  ["hunter2"],
  [],
];
const SORTS = ["passwords", "keys", "keys", "indices"];
const NONE = new Uint8Array();

/** A module that counts its branches, and hashes which way each went. */
function traced(name: string): WebAssembly.Module {
  const module = binaryen.readBinary(readFileSync(join(root, `web/sdk/dist/wasm/${name}.wasm`)));
  const {
    SIMD128,
    BulkMemory,
    BulkMemoryOpt,
    SignExt,
    NontrappingFPToInt,
    ReferenceTypes,
    Multivalue,
    MutableGlobals,
  } = binaryen.Features;
  module.setFeatures(
    SIMD128 | BulkMemory | BulkMemoryOpt | SignExt | NontrappingFPToInt | ReferenceTypes | Multivalue | MutableGlobals,
  );
  const tracing = `
    (global $branches (export "branches") (mut i32) (i32.const 0))
    (global $path (export "path") (mut i32) (i32.const 0))
    (func $note_index (param i32) (result i32)
      (global.set $branches (i32.add (global.get $branches) (i32.const 1)))
      (global.set $path (i32.add (i32.mul (global.get $path) (i32.const 1000003)) (local.get 0)))
      (local.get 0))
    (func $note (param i32) (result i32) (call $note_index (i32.ne (local.get 0) (i32.const 0)))))`;
  const text = module
    .emitStackIR()
    .replace(/^\s*(br_if|if)\b/gm, "call $$note $&")
    .replace(/^\s*(br_table|call_indirect)\b/gm, "call $$note_index $&")
    .replace(/\)\s*$/, () => tracing);
  const instrumented = binaryen.parseText(text);
  instrumented.setFeatures(module.getFeatures());
  return new WebAssembly.Module(instrumented.emitBinary() as Uint8Array<ArrayBuffer>);
}

async function instantiate(module: WebAssembly.Module) {
  const exports = engine();
  const raw = (await exports({ module_or_path: module })) as unknown as Record<"branches" | "path", WebAssembly.Global>;
  return { exports, trace: () => ({ branches: raw.branches.value as number, path: raw.path.value as number }) };
}

afterEach(() => vi.restoreAllMocks());

test("the default module's branches depend on neither the keys nor how many are padding", async () => {
  const module = traced("packed");
  const hasher = await instantiate(module);
  vi.spyOn(crypto, "getRandomValues").mockImplementation((out) => (out as Uint8Array).fill(7) as typeof out);
  const own = descriptors
    .map((hex) => Buffer.from(hex, "hex"))
    .filter((it) => hasher.exports.needs(it, [], false).module === "packed");
  expect(own.length).toBeGreaterThanOrEqual(10);

  for (const descriptor of own) {
    const sort = SORTS[descriptor[1] as number] as string;
    const traces: { branches: number; path: number }[] = [];
    for (const keys of KEY_SETS) {
      const texts = sort === "indices" ? keys.map((key) => `${key.charCodeAt(0) % 16}`) : keys;
      const { exports, trace } = await instantiate(module);
      const client = new exports.Client("", descriptor, NONE, [], NONE, 0, 0);
      expect(client.ask(sort, hasher.exports.hash(sort, texts, 5), () => {}).next()).toBe("query");
      traces.push(trace());
    }
    expect(traces[0]?.branches).toBeGreaterThan(10_000);
    expect(traces, descriptor.toString("hex")).toEqual(traces.map(() => traces[0]));
  }

  // Hashing follows a key's length, so the trace must differ there.
  const hashing = ["short", "long".repeat(50)].map(async (key) => {
    const { exports, trace } = await instantiate(module);
    exports.hash("passwords", [key], 1);
    return trace();
  });
  expect(await hashing[0]).not.toEqual(await hashing[1]);
});

/** A well-framed answer of zeros, which decrypts to noise. */
function zerosFor(request: Uint8Array, length: number): Uint8Array {
  const reply = new Uint8Array(length);
  reply.set([1, 2, ...request.subarray(2, 4)]);
  const covered = Buffer.concat([blake3(request).subarray(0, 16), reply.subarray(0, -16)]);
  reply.set(blake3(covered).subarray(0, 16), length - 16);
  return reply;
}

test("the branches of a URL check, and of both stages of a search, depend on neither the question nor the rows", async () => {
  const module = traced("kinds");
  const hasher = await instantiate(module);
  vi.spyOn(crypto, "getRandomValues").mockImplementation((out) => (out as Uint8Array).fill(7) as typeof out);
  const lines = Array.from({ length: 700 }, (_, at) => `a.example/w${at % 3}/w${at % 50}/w${at}`).join("\n");
  // The URLs have one length, since an item holds its URL.
  const urls = ["a.example/w1/w1/w1", "a.b.c.d.e.f.test/x", "192.0.2.1/1/2/3?45"];
  const searches = ["w1", "absent", "a example w1 w2 w3 w4 w5 w"];
  const cases = [
    { kind: "set", sort: "members", texts: urls, flags: ["--keys=url"], queries: 1 },
    { kind: "search", sort: "searches", texts: searches, flags: ["--no-header"], queries: 2 },
    { kind: "search", sort: "searches", texts: searches, flags: ["--no-header", "--engine=download"], queries: 0 },
  ] as const;
  for (const { kind, sort, texts, flags, queries } of cases) {
    const folder = await buildDataset({
      kind,
      name: "data",
      input: { file: "in.txt", contents: lines },
      flags: [...flags],
    });
    const { descriptor, hint } = JSON.parse(readFileSync(join(folder, "manifest.json"), "utf8"));
    const traces: { branches: number; path: number }[] = [];
    for (const text of texts) {
      const { exports, trace } = await instantiate(module);
      const client = new exports.Client("", Buffer.from(descriptor, "hex"), NONE, [], NONE, 0, 0);
      client.setHint(readFileSync(join(folder, "segments", hint.blake3)));
      const lookup = client.ask(sort, hasher.exports.hash(sort, ["", text], 1), () => {});
      let sent = 0;
      for (; lookup.next(); sent++) lookup.receive(zerosFor(lookup.body(), lookup.replyBytes));
      expect(sent).toBe(queries);
      traces.push(trace());
    }
    expect(traces, flags.join(" ")).toEqual(traces.map(() => traces[0]));
  }
});
