import { type Client, createClient } from "unasked";
import type { Verdict } from "../messages.js";
import type { Settings } from "../settings.js";

let current: { url: string; client: Client } | undefined;

function clientFor(url: string): Client {
  if (current?.url !== url) {
    current?.client.close();
    current = { url, client: createClient({ url, worker: false }) };
  }
  return current.client;
}

export async function check(password: string, { url, dataset }: Settings): Promise<Verdict> {
  try {
    const { breached } = await clientFor(url).checkPassword(password, { dataset, timeoutMs: 20_000 });
    return breached ? "breached" : "not-listed";
  } catch {
    return "failed";
  }
}
