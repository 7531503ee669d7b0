// Reads the body of a reply, from whichever `fetch` the caller chose.
import { UnaskedError } from "./errors.js";
import type { Bytes } from "./http.js";

async function* chunksOf(response: Response): AsyncGenerator<Bytes> {
  const { body } = response;
  // A polyfill over XMLHttpRequest has no stream, and has read everything already.
  if (!body) yield new Uint8Array(await response.arrayBuffer());
  // node-fetch gives one of Node's streams. Leaving the loop destroys it.
  else if (!body.getReader) yield* body as unknown as AsyncIterable<Bytes>;
  else {
    // Safari's streams cannot be iterated.
    const reader = body.getReader();
    try {
      for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
    } finally {
      reader.cancel().catch(() => {});
    }
  }
}

/** Reads no more than the limit, whatever the server sends. */
export async function readBody(response: Response, limit: number, onBytes?: (received: number) => void) {
  const chunks: Bytes[] = [];
  let length = 0;
  for await (const chunk of chunksOf(response)) {
    length += chunk.length;
    if (length > limit) {
      throw new UnaskedError("invalid-answer", `the server sent more than the ${limit} bytes that were due`);
    }
    chunks.push(chunk);
    onBytes?.(length);
  }
  const body = new Uint8Array(length);
  let offset = 0;
  for (const chunk of chunks) {
    body.set(chunk, offset);
    offset += chunk.length;
  }
  return body;
}
