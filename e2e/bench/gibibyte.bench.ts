// The client's time for a table of 1 GiB: in Chromium with SIMD and without, and natively with the portable kernel.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { appendFileSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { compileWasm } from "../../scripts/wasm.js";
import { expect, test } from "../support/page.js";
import { binary, buildDataset, scratchFolder } from "../support/server.js";
import { Site } from "../support/site.js";
import { median, ms, print } from "./figures.js";

const RECORD_BYTES = 256;
const RUNS = 41;

/** Runs in the page. */
async function lookUp({ wasmUrl, runs, prepare }: { wasmUrl: string; runs: number; prepare: boolean }) {
  const times: number[][] = [];
  const onLookup = ({ queryMs, decodeMs }: { queryMs: number; decodeMs: number }) => times.push([queryMs, decodeMs]);
  const records = sdk.createClient({ url: "/", wasmUrl, worker: false, onLookup }).dataset();
  const found = [];
  for (let run = 0; run < runs; run++) {
    if (prepare) await records.preload();
    found.push([...((await records.at(run)) ?? [])]);
  }
  return { times, found };
}

test("in Chromium", async ({ page, open }) => {
  const folder = scratchFolder();
  await compileWasm("packed", join(folder, "scalar.wasm"), { simd: false });
  const [path, first] = [join(folder, "records.bin"), randomBytes(1 << 24)];
  for (let piece = 0; piece < 64; piece++) appendFileSync(path, piece === 0 ? first : randomBytes(1 << 24));
  const flags = ["--record-bytes", `${RECORD_BYTES}`, "--no-ledger"];
  const site = await Site.serve([buildDataset({ kind: "array", name: "records", input: { path }, flags, folder })]);
  site.files["/scalar/packed.wasm"] = { body: readFileSync(join(folder, "scalar.wasm")) };

  const ways = { "with SIMD": "/sdk/wasm", "without SIMD": "/scalar", prepared: "/sdk/wasm" };
  for (const [name, wasmUrl] of Object.entries(ways)) {
    await open(site);
    const { times, found } = await page.evaluate(lookUp, { wasmUrl, runs: RUNS, prepare: name === "prepared" });
    expect(Buffer.from(found.flat())).toEqual(first.subarray(0, RUNS * RECORD_BYTES));
    const totals = times.map(([query = 0, decode = 0]) => query + decode);
    print({
      [`${name}: query`]: ms(median(times.map(([query = 0]) => query))),
      [`${name}: decode`]: ms(median(times.map(([, decode = 0]) => decode))),
      [`${name}: query + decode`]: ms(median(totals)),
      [`${name}: query + decode, the first time`]: ms(totals[0] ?? Number.NaN),
    });
  }
  rmSync(folder, { recursive: true });
});

test("natively", () => {
  const args = ["bench", "--size", "1GiB", "--record-bytes", `${RECORD_BYTES}`, "--threads", "1", "--json"];
  const env = { ...process.env, UNASKED_KERNEL: "portable" };
  const { query_ms, decode_ms } = JSON.parse(execFileSync(binary, args, { env, encoding: "utf8" }));
  print({ "native, portable kernel: query + decode": ms(query_ms + decode_ms) });
});
