// `npm run bench:neon`: the instructions that each Arm scan takes for a byte of the table, counted under QEMU.
import { execFileSync } from "node:child_process";
import { ensureArm } from "../arm.js";
import { root } from "../paths.js";
import { main } from "../run.js";
import { markdown } from "./tables.js";

/** The matrix of the test `scans_to_count`. */
const BYTES = 2048 * 64;
/** A CPU for which each kernel is the fastest. */
const CPUS = { "Widening products": "cortex-a53", "`sdot`": "neoverse-n1", "`sdot` and `smmla`": "max" };
const CASES = [1, 16].flatMap((queries) => [24, 32].map((bits) => ({ queries, bits })));

/** QEMU logs a line for each instruction. */
const COUNT = 'qemu-aarch64 -cpu "$1" -singlestep -d exec,nochain "$2" --ignored scans_to_count 2>&1 | grep -c ^Trace';

await main(async () => {
  const { args, env } = await ensureArm();
  const build = ["test", "--release", "--locked", "--no-run", "--message-format=json", ...args];
  const built = execFileSync("cargo", build, { cwd: root, env: { ...process.env, ...env }, encoding: "utf8" });
  const tests = /"executable":"([^"]+)"/.exec(built)?.[1] ?? "";
  const rows = Object.entries(CPUS).map(([name, cpu]) => {
    const cells = CASES.map(({ queries, bits }) => {
      const [once = 0, twice = 0] = [1, 2].map((scans) => {
        const env = { ...process.env, SCANS: String(scans), QUERIES: String(queries), BITS: String(bits) };
        return Number(execFileSync("bash", ["-o", "pipefail", "-c", COUNT, "count", cpu, tests], { env }));
      });
      return ((twice - once) / queries / BYTES).toFixed(2);
    });
    return [name, ...cells];
  });
  console.log(markdown(["Scan", ...CASES.map(({ queries, bits }) => `${queries} at once, ${bits} bits`)], rows));
});
