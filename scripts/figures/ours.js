// `npm run bench:figures`: the tables of docs/figures.md that come from `unasked bench`.
import { main } from "../run.js";
import { bench, buildServer, fillPage } from "./measure.js";
import { markdown } from "./tables.js";
import { bytes, duration, rounded } from "./units.js";

const seal = (/** @type {number} */ power) => `--engine sealpir --records ${2 ** power} --record-bytes 288`;
const million = (/** @type {number} */ size) => `--records 1048576 --record-bytes ${size}`;
const gentry = "--engine gentry-ramzan --records 5000 --record-bytes 288 --runs 1 --set modulus-bits=2048";
const vectorized = (/** @type {number} */ keys) => `--engine vectorized ${million(32)} --batch ${keys} --runs 3`;
const cubes = (/** @type {number} */ keys) => `${vectorized(keys)} --set dimensions=3`;
const long = "--engine vectorized --records 4194304 --record-bytes 32 --batch 1024 --runs 3";

/**
 * Each row's flags, and what a paper reports for the same table, if one does.
 * @type {Record<string, [flags: string, paper?: string][]>}
 */
const SECTIONS = {
  packed: [
    ["--size 1GiB"],
    ["--size 1GiB --optimize time"],
    ["--size 1GiB --optimize bytes"],
    ["UNASKED_KERNEL=avx2 --size 1GiB"],
    ["--size 1GiB --threads 2"],
    ["--size 1GiB --concurrent 16"],
    ["UNASKED_KERNEL=avx512-base --size 1GiB --concurrent 16"],
    ["UNASKED_KERNEL=avx-vnni --size 1GiB --concurrent 16"],
    ["UNASKED_KERNEL=avx2 --size 1GiB --concurrent 16"],
    ["--size 1GiB --record-bytes 32KiB"],
    ["--size 8GiB --optimize time"],
  ],
  keywords: [
    [`--keywords ${million(1024)}`, "ChalametPIR on FrodoPIR: 4.63 MB + 3.56 kB, 630 ms"],
    [`--engine simple --layout fuse ${million(1024)} --runs 5`, "ChalametPIR on SimplePIR: 128 kB + 128 kB"],
    ["--keywords --records 131072 --record-bytes 30000 --runs 3", "ChalametPIR on FrodoPIR: 579 kB + 96 kB, 1.8 s"],
    ["--keywords --records 16384 --record-bytes 100000 --runs 3", "ChalametPIR on FrodoPIR: 72 kB + 291 kB, 760 ms"],
    ["--keywords --records 10000 --record-bytes 307000 --runs 3", "MulPIR, by position: 79.4 kB + 1.39 MB, 34 s"],
  ],
  bfv: [
    [seal(16), "2018: 64 kB + 256 kB, 180 ms"],
    [seal(20), "2018: 64 kB + 256 kB, 2.2 s. Optimised: 15.4 kB + 64 kB"],
    [`${seal(20)} --set dimensions=3`, "As Ali and others ran it: 92.2 kB + 1.97 MB, 3.6 s"],
    [`${seal(20)} --set dimensions=2 --set query-ciphertexts=4`],
    [`${seal(20)} --set dimensions=1 --set query-ciphertexts=16`],
    [`--engine mulpir ${million(288)}`, "122 kB + 119 kB, 6 s"],
    [`--engine xpir ${million(288)}`, "XPIR, as Angel and others ran it: 17.5 MB + 256 kB, 2.1 s"],
    ["--engine mulpir --records 20000 --record-bytes 40000 --runs 3"],
  ],
  batches: [
    [`${million(32)} --batch 256`],
    [`${seal(20)} --batch 16 --runs 3`, "mPIR: 1.54 MB + 7.68 MB, 11 s"],
    [`${seal(20)} --batch 64 --runs 3`, "mPIR: 6.14 MB + 30.7 MB, 15 s"],
    [`${seal(20)} --batch 256 --runs 3`, "mPIR: 24.6 MB + 98.3 MB, 20 s"],
    [vectorized(32)],
    [vectorized(256)],
    [long],
  ],
  merged: [
    [cubes(32), "450 kB + 60 kB, 1.9 s"],
    [cubes(64), "450 kB + 60 kB, 2.4 s"],
    [cubes(128), "900 kB + 60 kB, 2.9 s"],
    [cubes(256), "900 kB + 60 kB, 4 s"],
    [cubes(512), "1.35 MB + 120 kB, 3.5 s"],
    [`--engine vectorized ${million(256)} --batch 256 --runs 3 --set dimensions=3`, "1.2 MB in all, 31 s"],
    [`${long} --set dimensions=3`],
  ],
  group: [
    [`${gentry} --set generators=1`, "0.5 kB + 1.3 kB, 52 s"],
    [`${gentry} --set generators=50`, "13.1 kB + 1.3 kB, 3 s"],
  ],
};

/** @param {string} flags */
function row(flags) {
  const result = bench(flags);
  return [
    `\`${flags.replace(/ --runs \d+/, "")}\``,
    `${bytes(result.upload_bytes)} + ${bytes(result.download_bytes)}`,
    result.setup_bytes ? bytes(result.setup_bytes) : "",
    duration(result.answer_ms),
    rounded(result.answer_ms / result.read_ms),
    duration(result.query_ms + result.decode_ms),
    bytes(result.memory_bytes),
    `${duration(result.preprocess_ms)} (${duration(Number(result.store_ms))})`,
  ];
}

await main(async () => {
  await buildServer();
  const heads = ["`unasked bench`", "Up + down", "Once", "Server", "× read", "Client", "Memory", "Build (storing)"];
  for (const [name, lines] of Object.entries(SECTIONS)) {
    const hasPapers = lines.some(([, paper]) => paper);
    const rows = lines.map(([flags, paper = ""]) => (hasPapers ? [...row(flags), paper] : row(flags)));
    fillPage("figures.md", { [name]: markdown(hasPapers ? [...heads, "In the paper"] : heads, rows) });
  }
});
