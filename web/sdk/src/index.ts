export { createClient } from "./client.js";
export { type ErrorCode, UnaskedError } from "./errors.js";
export type * from "./types.js";
export { readVaultExport } from "./vault.js";
