/** Why a call failed. Codes are stable, and later releases may add more. */
export type ErrorCode =
  | "aborted"
  | "timeout"
  | "network"
  | "server-error"
  | "rate-limited"
  | "unauthorized"
  | "dataset-not-found"
  | "dataset-ambiguous"
  | "engine-not-allowed"
  | "invalid-input"
  | "invalid-manifest"
  | "invalid-answer"
  | "outdated"
  | "unscheduled"
  | "unsupported"
  | "wasm-unsupported"
  | "wasm-blocked"
  | "wasm-unavailable"
  | "worker-unavailable"
  | "randomness"
  | "internal"
  | (string & {});

export interface ErrorDetails {
  cause?: unknown;
  status?: number;
  retryAfterMs?: number;
  missed?: number[];
  safeToRetry?: boolean;
}

/** Every failure of the SDK. Its message holds no key, password or decoded byte, so it is safe to log. */
export class UnaskedError extends Error {
  override readonly name = "UnaskedError";
  readonly code: ErrorCode;
  /**
   * False if the failure depends on the key or on what was decoded. A server can spoil chosen rows and see who asks
   * again, so retry only while this is true.
   */
  readonly safeToRetry: boolean;
  /** The HTTP status, if the server refused. */
  declare readonly status?: number;
  /** How long the server asked the client to wait. */
  declare readonly retryAfterMs?: number;
  /** After a call with many keys: the positions of those that have no result. */
  declare readonly missed?: number[];

  constructor(code: ErrorCode, message: string, { cause, safeToRetry, ...details }: ErrorDetails = {}) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    this.safeToRetry = safeToRetry ?? code !== "unscheduled";
    Object.assign(this, details);
  }
}
