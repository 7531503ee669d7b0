// Checks a module that the caller has compiled, and tells a caller who needs one which file to import.
import { UnaskedError } from "../errors.js";

/** Each WebAssembly file, and the smaller ones whose code it has too. */
const CONTAINS = {
  packed: [],
  oprf: ["packed"],
  kinds: ["packed", "oprf"],
  hinted: ["packed", "oprf", "kinds"],
  bfv: ["packed", "oprf", "kinds"],
  group: ["packed", "oprf", "kinds"],
  vault: [],
};

export type ModuleName = keyof typeof CONTAINS;

export const isModuleName = (name: string): name is ModuleName => name in CONTAINS;

/** The files have the same exports, so the package's build labels each with its name. */
function nameOf(module: WebAssembly.Module): ModuleName {
  if (!(module instanceof WebAssembly.Module)) {
    throw new UnaskedError("invalid-input", "wasmModule must be a WebAssembly.Module, not bytes or an address");
  }
  const name = new TextDecoder().decode(WebAssembly.Module.customSections(module, "unasked")[0]);
  if (isModuleName(name)) return name;
  throw new UnaskedError("invalid-input", "wasmModule is not one of this package's files in unasked/wasm/");
}

export function standsInFor(module: WebAssembly.Module, wanted: ModuleName): boolean {
  const name = nameOf(module);
  return [name, ...CONTAINS[name]].includes(wanted);
}

function howToPass(name: ModuleName): string {
  const call = name === "vault" ? "readVaultExport(file, { wasmModule })" : "createClient({ url, wasmModule })";
  return `import wasmModule from "unasked/wasm/${name}.wasm", and call ${call}`;
}

export const cannotCompile = (wanted: ModuleName, cause?: unknown) =>
  new UnaskedError("wasm-blocked", `WebAssembly cannot be compiled here: ${howToPass(wanted)}`, { cause });

export const lacksCode = (module: WebAssembly.Module, wanted: ModuleName) =>
  new UnaskedError("wasm-unavailable", `${nameOf(module)}.wasm lacks the code for this call: ${howToPass(wanted)}`);
