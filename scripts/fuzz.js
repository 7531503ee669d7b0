// `npm run fuzz -- [SECONDS] [TARGET...]`. What it finds goes to fuzz/findings, which the tests replay.
import { mkdirSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { root } from "./paths.js";
import { main, run, step } from "./run.js";
import { ensureFromCargo } from "./setup.js";

await main(async () => {
  const [seconds = "60", ...named] = process.argv.slice(2);
  const all = readdirSync(join(root, "fuzz/targets")).map((file) => basename(file, ".rs"));
  await ensureFromCargo("cargo-fuzz");
  const env = { UNASKED_FUZZ_CORPUS: join(root, "fuzz/corpus") };
  await step("Writing the seeds", () => run("cargo", ["test", "--locked", "--lib", "fuzzing"], { env }));
  for (const target of named.length > 0 ? named : all) {
    const findings = join(root, "fuzz/findings", target);
    mkdirSync(findings, { recursive: true });
    const limits = [`-max_total_time=${seconds}`, "-timeout=30", "-report_slow_units=30", "-verbosity=0"];
    // Sanitizers need nightly Rust, and no parser has unsafe code.
    const fuzz = ["fuzz", "run", "--sanitizer", "none", "--codegen-units", "16", target, "--", ...limits];
    await step(target, () => run("cargo", [...fuzz, "-print_final_stats=1", `-artifact_prefix=${findings}/`]));
  }
});
