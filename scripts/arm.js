// Compiles the core's tests for 64-bit Arm on another processor, to run under QEMU.
import { ensureProgram, ensureRustTarget } from "./setup.js";

const TARGET = "aarch64-unknown-linux-musl";

/** Cargo's arguments for the part of the core that has the kernels. */
export const KERNELS = ["-p", "unasked-core", "--no-default-features", "--features", "server", "--lib"];

/** Installs the tools, and gives Cargo's arguments and environment. */
export async function ensureArm() {
  await ensureRustTarget(TARGET);
  await ensureProgram(["qemu-aarch64"], "qemu-user");
  await ensureProgram(["aarch64-linux-gnu-gcc"], "gcc-aarch64-linux-gnu libc6-dev-arm64-cross");
  const env = {
    CC_aarch64_unknown_linux_musl: "aarch64-linux-gnu-gcc",
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_MUSL_LINKER: "aarch64-linux-gnu-gcc",
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_MUSL_RUNNER: "qemu-aarch64",
  };
  return { args: ["--target", TARGET, ...KERNELS], env };
}
