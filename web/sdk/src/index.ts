import type { CallOptions, Client, ClientOptions, VaultExport } from "./types.js";

export { type ErrorCode, UnaskedError } from "./errors.js";
export type * from "./types.js";

export declare function createClient(options: ClientOptions): Client;
export declare function readVaultExport(
  file: Blob | BufferSource | string,
  options?: CallOptions & Pick<ClientOptions, "wasmUrl">,
): Promise<VaultExport>;
