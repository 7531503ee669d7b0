// Tells apart the runtimes that need something of their own.

export interface NodeProcess {
  versions?: { node?: string };
  getBuiltinModule(name: string): unknown;
}

/** The `process` of Node, Deno or Bun, and not the stand-in that some bundlers give to pages. */
export function nodeProcess(): NodeProcess | undefined {
  const { process } = globalThis as { process?: NodeProcess };
  return process?.versions?.node ? process : undefined;
}

/**
 * Whether this is Cloudflare Workers. They have no threads, and cannot compile WebAssembly. One client serves many
 * requests there, and a request that ends takes its unfinished work with it, without running any `finally`. So a call
 * may use the results of another, but must never wait on its promise or its signal.
 */
export const isWorkerd = globalThis.navigator?.userAgent === "Cloudflare-Workers";
