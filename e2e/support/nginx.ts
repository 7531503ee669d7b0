// A real nginx on loopback, with deploy/nginx.conf as its only site.
import { readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { ensureProgram } from "../../scripts/setup.js";
import { type Certificate, makeCertificate } from "../cluster/https.js";
import { daemon, freePorts, run, until } from "../cluster/programs.js";
import { root, type Server, scratchFolder } from "./server.js";

export interface Nginx extends Server {
  /** The same as `url`, over TLS. */
  secureUrl: string;
  certificate: Certificate;
}

/** Starts nginx before a server. `edits` are an operator's changes to the file, from old text to new. */
export async function startNginx(upstream: Server, edits: Record<string, string> = {}): Promise<Nginx> {
  // Debian keeps nginx off an ordinary user's PATH.
  process.env.PATH += `${delimiter}/usr/sbin`;
  await ensureProgram(["nginx"], "nginx");
  await ensureProgram(["openssl"], "openssl");
  const [folder, certificate] = [scratchFolder(), await makeCertificate()];
  const [plain, secure] = (await freePorts(2)).map((port) => `127.0.0.1:${port}`);
  const places = {
    "127.0.0.1:8080": new URL(upstream.url).host,
    "listen 443 ssl;": `listen ${secure} ssl; listen ${plain};`,
    "/etc/ssl/certs/example.org.pem": JSON.stringify(certificate.cert),
    "/etc/ssl/private/example.org.key": JSON.stringify(certificate.key),
  };
  let site = readFileSync(join(root, "deploy/nginx.conf"), "utf8");
  for (const [from, to] of Object.entries({ ...places, ...edits })) {
    if (!site.includes(from)) throw new Error(`deploy/nginx.conf no longer has "${from}"`);
    site = site.replace(from, to);
  }
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((use) => `${use}_temp_path ${use};`);
  // With no master, there is one process to kill, and it stays the user that owns the folder.
  const config = `daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
    http { access_log off; ${temporary.join(" ")}\n${site}\n}`;
  writeFileSync(join(folder, "nginx.conf"), config);
  const args = ["-p", folder, "-c", "nginx.conf", "-e", "stderr"];
  await run("nginx", "-t", ...args);
  const kill = daemon(folder, "nginx", args);
  const url = `http://${plain}/lookup`;
  await until("nginx passes requests on", async () => (await fetch(`${url}/readyz`)).ok);
  return { url, secureUrl: `https://${secure}/lookup`, certificate, stop: async () => void (await kill()) };
}
