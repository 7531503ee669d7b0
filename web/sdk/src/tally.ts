import type { Bytes, Reply } from "./http.js";
import type { DatasetInfo, Lookup } from "./types.js";

const REVEALING_QUERY = 7;

/** It is read from the frame that was sent, so it cannot differ from what the server saw. */
function revealedBy(request: Bytes): Pick<Lookup, "revealed"> {
  if (request[1] !== REVEALING_QUERY) return {};
  const [bits = 0, low = 0, high = 0] = request.subarray(20, 23);
  return { revealed: ((high << 8) | low).toString(2).padStart(bits, "0") };
}

/** The bytes and time spent on the way to one query's answer. */
export class Tally {
  computeMs = 0;
  setupBytes = 0;
  oprf?: { request: Bytes; reply: Reply };

  /** Gives what has been counted, and counts afresh. */
  take(): Tally {
    const taken = Object.assign(new Tally(), this);
    Object.assign(this, new Tally());
    return taken;
  }

  report({ name, engine }: DatasetInfo, request: Bytes, reply: Reply, decodeMs: number): Lookup {
    const { computeMs, setupBytes, oprf } = this;
    const waitedMs = reply.elapsedMs + (oprf?.reply.elapsedMs ?? 0);
    const serverMs = reply.serverMs === null ? null : Math.min(reply.serverMs + (oprf?.reply.serverMs ?? 0), waitedMs);
    return {
      dataset: name,
      engine,
      request,
      answer: reply.body,
      ...(oprf && { oprf: { request: oprf.request, answer: oprf.reply.body } }),
      ...revealedBy(request),
      uploadBytes: request.length + (oprf?.request.length ?? 0),
      downloadBytes: reply.body.length + (oprf?.reply.body.length ?? 0),
      setupBytes,
      queryMs: computeMs,
      networkMs: waitedMs - (serverMs ?? 0),
      serverMs,
      decodeMs,
      totalMs: computeMs + waitedMs + decodeMs,
    };
  }
}
