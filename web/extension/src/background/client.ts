import type { Client } from "unasked";
import { connect } from "../server.js";

let current: { url: string; client: Client } | undefined;

/** The background script's one client, which keeps its manifests from check to check. */
export function clientFor(url: string): Client {
  if (current?.url !== url) {
    current?.client.close();
    current = { url, client: connect(url, { worker: false }) };
  }
  return current.client;
}
