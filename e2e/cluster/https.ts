// HTTPS on loopback, with a certificate that only the test trusts.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { request } from "node:https";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { scratchFolder } from "../support/server.js";
import { run } from "./programs.js";

/** The paths of two PEM files. */
export interface Certificate {
  cert: string;
  key: string;
}

/** A certificate for 127.0.0.1 that is its own authority. */
export async function makeCertificate(): Promise<Certificate> {
  const folder = scratchFolder();
  const [cert, key] = [join(folder, "cert.pem"), join(folder, "key.pem")];
  const newKey = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", key];
  const extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=critical,CA:FALSE"];
  await run("openssl", "req", "-x509", "-subj", "/CN=test", "-days", "1", ...newKey, ...extensions, "-out", cert);
  return { cert, key };
}

/** Node's own `fetch` can take neither an authority nor the address to connect from. */
export function fetchTrusting({ cert }: Certificate, localAddress = "127.0.0.1"): typeof fetch {
  return async (input, init) => {
    const given = new Request(input, init);
    const options = { method: given.method, headers: Object.fromEntries(given.headers), signal: given.signal };
    const body = Buffer.from(await given.arrayBuffer());
    const sent = request(given.url, { ...options, ca: readFileSync(cert), localAddress, agent: false }).end(body);
    const [reply] = (await once(sent, "response")) as [IncomingMessage];
    const bytes = await buffer(reply);
    const headers = reply.headers as Record<string, string>;
    return new Response(bytes.length > 0 ? new Uint8Array(bytes) : null, { status: reply.statusCode, headers });
  };
}
