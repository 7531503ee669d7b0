// `npm run bench:peers`: other people's PIR beside ours, on one thread, into docs/peers.md.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../paths.js";
import { main, output, run } from "../run.js";
import { bench, buildServer, fillPage, measure } from "./measure.js";
import { plot } from "./plot.js";
import { figureTables } from "./tables.js";

/** @import { Comparison, Result } from "./measure.js" */

const peers = join(root, "peers");
const built = join(peers, "target");
/** Huge pages for every large allocation, which `unasked bench` asks for by itself. */
const env = { GLIBC_TUNABLES: "glibc.malloc.hugetlb=1", RAYON_NUM_THREADS: "1" };

const options = { cwd: peers, env: { CARGO_TARGET_DIR: built, RUSTFLAGS: "-C target-cpu=native" } };
const ours = (/** @type {string} */ more) => bench(`--size 1GiB --runs 11 ${more}`);

async function buildPeers() {
  for (const peer of ["chalamet", "fhe"]) {
    await run("cargo", ["build", "--release", "--locked", "--manifest-path", `${peer}/Cargo.toml`], options);
  }
  // YPIR chooses its kernels when it is compiled, and those for AVX-512 crash any other processor.
  const avx512 = output("rustc", ["-C", "target-cpu=native", "--print", "cfg"])?.includes('"avx512f"');
  for (const crate of [
    `valar-ypir@0.2.1 --bin run --features cli${avx512 ? ",explicit_avx512" : ""}`,
    "ipir-sp@0.1.0-rc.8 --locked --example native_e2e --features native-reinspiring",
  ]) {
    await run("cargo", ["install", "--root", built, ...crate.split(" ")], options);
  }
}

/**
 * YPIR's own benchmark, which makes a random table and checks what it fetches.
 * @param {string} line
 * @returns {Result}
 */
function ypir(line) {
  const { offline, online } = JSON.parse(measure(join(built, "bin/run"), line, env).replace(/^[^{]*/, ""));
  return {
    engine: "YPIR",
    upload_bytes: online.uploadBytes,
    download_bytes: online.downloadBytes,
    setup_bytes: 0,
    memory_bytes: 0,
    read_ms: 0,
    answer_ms: online.allServerTimesMs.sort((/** @type {number} */ a, /** @type {number} */ b) => a - b)[5],
    preprocess_ms: offline.serverTimeMs,
    query_ms: online.clientQueryGenTimeMs,
    decode_ms: online.clientDecodeTimeMs,
  };
}

/** @type {(peer: string, records: number, recordBytes: number, runs: number) => Comparison} */
function race(peer, records, recordBytes, runs) {
  const line = `--records ${records} --record-bytes ${recordBytes} --runs ${runs}`;
  const rows = measure(join(built, "release", `versus-${peer}`), line, env)
    .trim()
    .split("\n");
  return { records, recordBytes, results: rows.map((row) => JSON.parse(row)) };
}

/**
 * The crate's own benchmark, on 16,384 random records of 64 KiB. It checks every answer.
 * @returns {Result}
 */
function ipirSp() {
  const lines = measure(join(built, "bin/native_e2e"), "16384 32768 16 2 11 1 0 29 43", env).trim().split("\n");
  const [setup, ...samples] = lines.map((line) => JSON.parse(line));
  const median = (/** @type {string} */ field) => samples.map((sample) => sample[field]).sort((a, b) => a - b)[5];
  return {
    engine: "ipir-sp",
    upload_bytes: median("upload_bytes"),
    download_bytes: median("download_bytes"),
    setup_bytes: setup.published_bytes,
    memory_bytes: 0,
    read_ms: 0,
    answer_ms: median("server_ms"),
    preprocess_ms: 1000 * setup.offline_s,
    query_ms: median("client_ms"),
    decode_ms: median("decode_ms"),
  };
}

await main(async () => {
  await buildServer();
  await buildPeers();
  // docs/figures.md has our own times on the tables with a baseline, so this page gives only the ratios.
  const comparisons = [
    {
      records: 2 ** 22,
      recordBytes: 256,
      baseline: "packed",
      results: [
        { ...ypir("1073741824 8 1 11"), engine: "YPIR, 1 byte" },
        ours("--record-bytes 256"),
        { ...ours("--record-bytes 256 --optimize time"), engine: "packed, for time" },
      ],
    },
    {
      records: 2 ** 15,
      recordBytes: 32_768,
      baseline: "packed",
      results: [ypir("-i 32768 262144 1 11"), ours("--record-bytes 32KiB")],
    },
    { records: 2 ** 14, recordBytes: 65_536, results: [ipirSp(), ours("--record-bytes 64KiB")] },
    // ChalametPIR's own setup can be timed only on a small table.
    race("chalamet", 2 ** 11, 1024, 21),
    race("chalamet", 2 ** 16, 1024, 21),
    { ...race("fhe", 2 ** 20, 288, 3), baseline: "sealpir" },
  ];
  fillPage("peers.md", { figures: figureTables(comparisons) });
  writeFileSync(join(root, "docs/peers.svg"), plot(comparisons));
});
