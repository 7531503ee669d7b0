// Finds and compiles the WebAssembly files.
import type { Call } from "../call.js";
import { UnaskedError } from "../errors.js";
import type { Bytes } from "../http.js";
import { isWorkerd, nodeProcess } from "../platform.js";
import { SharedTask } from "../shared-task.js";
import type { ClientOptions, WasmLocation } from "../types.js";
import { CSP_ADVICE } from "./host.js";
import { cannotCompile, lacksCode, type ModuleName, standsInFor } from "./precompiled.js";

interface Places {
  url(): URL;
  embedded(): Promise<{ default: string }>;
}

// Bundlers find a file only where its name is written out in exactly these forms. The paths are relative to dist/.
const PLACES: Record<ModuleName, Places> = {
  packed: {
    url: () => new URL("./wasm/packed.wasm", import.meta.url),
    embedded: () => import("./wasm/packed.embedded.js"),
  },
  hinted: {
    url: () => new URL("./wasm/hinted.wasm", import.meta.url),
    embedded: () => import("./wasm/hinted.embedded.js"),
  },
  bfv: {
    url: () => new URL("./wasm/bfv.wasm", import.meta.url),
    embedded: () => import("./wasm/bfv.embedded.js"),
  },
  group: {
    url: () => new URL("./wasm/group.wasm", import.meta.url),
    embedded: () => import("./wasm/group.embedded.js"),
  },
  oprf: {
    url: () => new URL("./wasm/oprf.wasm", import.meta.url),
    embedded: () => import("./wasm/oprf.embedded.js"),
  },
  kinds: {
    url: () => new URL("./wasm/kinds.wasm", import.meta.url),
    embedded: () => import("./wasm/kinds.embedded.js"),
  },
  vault: {
    url: () => new URL("./wasm/vault.wasm", import.meta.url),
    embedded: () => import("./wasm/vault.embedded.js"),
  },
};

const HEADER = [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
/** A module that holds only the type of a function that returns a `v128`. */
const SIMD_PROBE = [...HEADER, 1, 5, 1, 0x60, 0, 1, 0x7b];

const tasks = new Map<string, SharedTask<WebAssembly.Module>>();

export type WasmSource = Pick<ClientOptions, "wasmUrl" | "wasmModule">;

/** Compiles a file once, however many clients need it. A caller who gives a module gets no other. */
export async function loadModule(name: ModuleName, { wasmUrl, wasmModule }: WasmSource, call: Call) {
  if (wasmModule !== undefined) {
    if (standsInFor(wasmModule, name)) return wasmModule;
    throw lacksCode(wasmModule, name);
  }
  if (isWorkerd) throw cannotCompile(name);
  const hosted = wasmUrl === undefined ? undefined : locate(`${name}.wasm`, wasmUrl);
  const task =
    tasks.get(hosted ?? name) ??
    new SharedTask(async ({ signal }) => {
      requireSimd();
      return compile(name, await (hosted ? download(hosted, signal) : packaged(name, signal)));
    });
  tasks.set(hosted ?? name, task);
  return task.get(call);
}

function locate(file: string, wasmUrl: WasmLocation): string {
  if (typeof wasmUrl === "function") return String(wasmUrl(file));
  const address = String(wasmUrl);
  if (!address.endsWith(".wasm")) return address.replace(/\/?$/, `/${file}`);
  // The default file itself, with the others beside it.
  return file === "packed.wasm" ? address : address.replace(/[^/]*$/, file);
}

async function download(url: string | URL, signal: AbortSignal): Promise<Bytes> {
  try {
    // Not compileStreaming, which refuses a host that sends the wrong MIME type.
    const response = await fetch(url, { signal });
    const bytes = new Uint8Array(await response.arrayBuffer());
    if (response.ok && HEADER.every((byte, at) => bytes[at] === byte)) return bytes;
    throw new Error(`the reply, with status ${response.status}, is not WebAssembly`);
  } catch (cause) {
    throw new UnaskedError("wasm-unavailable", `could not load ${url}; wasmUrl says where the files are`, { cause });
  }
}

async function packaged(name: ModuleName, signal: AbortSignal): Promise<Bytes> {
  const { url, embedded } = PLACES[name];
  let failure: unknown;
  try {
    // Node cannot fetch a file, and server-side bundlers turn its address into a public path.
    if (!nodeProcess()) return await download(url(), signal);
  } catch (error) {
    signal.throwIfAborted();
    failure = error;
  }
  try {
    return Uint8Array.from(atob((await embedded()).default), (character) => character.charCodeAt(0));
  } catch (cause) {
    if (failure instanceof UnaskedError) throw failure;
    throw new UnaskedError("wasm-unavailable", `could not find ${name}.wasm; set wasmUrl to its folder`, { cause });
  }
}

function requireSimd(): void {
  if (typeof WebAssembly === "object" && WebAssembly.validate(new Uint8Array(SIMD_PROBE))) return;
  throw new UnaskedError(
    "wasm-unsupported",
    "WebAssembly with SIMD is missing or turned off; it needs Chrome 100, Firefox 114 or Safari 16.4",
  );
}

async function compile(name: ModuleName, bytes: Bytes): Promise<WebAssembly.Module> {
  try {
    return await WebAssembly.compile(bytes);
  } catch (cause) {
    // Only a policy refuses the empty module.
    const blocked = await WebAssembly.compile(new Uint8Array(HEADER)).then(
      () => false,
      () => true,
    );
    // Only a page and its workers have a CSP.
    if (blocked && !globalThis.location) throw cannotCompile(name, cause);
    throw blocked
      ? new UnaskedError("wasm-blocked", CSP_ADVICE, { cause })
      : new UnaskedError("wasm-unsupported", "the WebAssembly file is damaged, or too new for this browser", { cause });
  }
}
