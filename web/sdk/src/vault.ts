import { runCall } from "./call.js";
import { here } from "./compute/here.js";
import { Machine } from "./compute/machine.js";
import { loadModule } from "./compute/modules.js";
import { UnaskedError } from "./errors.js";
import type { CallOptions, ClientOptions, VaultExport } from "./types.js";

/** Checked again by the reader. Here it saves loading a huge file only to refuse it. */
const MAX_BYTES = 64 << 20;

async function bytesOf(file: Blob | BufferSource | string): Promise<Uint8Array> {
  const known = typeof file === "string" || ArrayBuffer.isView(file) || /Blob|File|ArrayBuffer/.test(String(file));
  if (!known) throw new UnaskedError("invalid-input", "the export must be a File, bytes or text");
  const blob = new Blob([file]);
  if (blob.size > MAX_BYTES)
    throw new UnaskedError("invalid-input", "the file is over 64 MiB, so it is no vault export");
  try {
    return new Uint8Array(await blob.arrayBuffer());
  } catch (cause) {
    throw new UnaskedError("invalid-input", "the file could not be read", { cause });
  }
}

/** Reads a password manager's export, in CSV or JSON. Nothing of it leaves this device. */
export function readVaultExport(
  file: Blob | BufferSource | string,
  options: CallOptions & Pick<ClientOptions, "wasmUrl" | "wasmModule"> = {},
): Promise<VaultExport> {
  return runCall(options, async (call) => {
    const [bytes, module] = await Promise.all([bytesOf(file), loadModule("vault", options, call)]);
    const json = await new Machine(here()).run(call, "readVault", module, bytes).finally(() => bytes.fill(0));
    return JSON.parse(json);
  });
}
