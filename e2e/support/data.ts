// The datasets that the SDK's tests share. Each is built once in a run, by the real binary.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { buildDemoDatasets, wordnetEntries } from "../../web/demo/datasets/index.mjs";
import { binary, buildDataset, type DatasetSpec, root } from "./server.js";

const shared = join(root, "test-results/data");

export async function once(spec: DatasetSpec): Promise<string> {
  const folder = join(shared, createHash("sha256").update(JSON.stringify(spec)).digest("hex").slice(0, 16));
  return existsSync(join(folder, spec.name)) ? join(folder, spec.name) : buildDataset({ ...spec, folder });
}

/** The demo's list of a million passwords. */
export async function millionPasswords(): Promise<string> {
  const folder = join(root, "test-results/demo-data");
  const [built] = await buildDemoDatasets({ binary, folder, only: ["passwords"] });
  return built as string;
}

export const COMMON = ["123456", "password", "hunter2", "P@ssw0rd", "pässwörd", " spaced "];

export function passwordList(passwords = COMMON, flags: string[] = [], name = "passwords"): DatasetSpec {
  return { kind: "passwords", name, input: { file: "list.txt", contents: `${passwords.join("\n")}\n` }, flags };
}

/** Lines of Pwned Passwords. */
export function hashLines(counts: Record<string, number>): string {
  const sha1 = (text: string) => createHash("sha1").update(text).digest("hex").toUpperCase();
  return Object.entries(counts)
    .map(([password, count]) => `${sha1(password)}:${count}\r\n`)
    .join("");
}

export function countedPasswords(counts: Record<string, number>, name: string, flags: string[] = []): DatasetSpec {
  return { kind: "passwords", name, input: { file: "hashes.txt", contents: hashLines(counts) }, flags };
}

export function table(name: string, entries: [string, string][], flags: string[] = []): DatasetSpec {
  const contents = entries.map(([key, value]) => `${JSON.stringify({ key, value })}\n`).join("");
  const columns = ["--key", "key", "--value", "value"];
  return { kind: "table", name, input: { file: "table.jsonl", contents }, flags: [...columns, ...flags] };
}

export const CREDENTIALS = "alice@example.org:hunter2\nbob@example.org:pass:word\n";

export function credentials(name = "credentials", flags: string[] = []): DatasetSpec {
  return { kind: "credentials", name, input: { file: "pairs.txt", contents: CREDENTIALS }, flags };
}

let wordnet: [string, string][] | undefined;

/** Words spread evenly through WordNet, from those whose definitions are no longer than `longest`. */
export function wordSample(count: number, longest = Number.POSITIVE_INFINITY): [string, string][] {
  wordnet ??= wordnetEntries();
  const words = wordnet.filter(([, definitions]) => definitions.length <= longest);
  const stride = Math.floor(words.length / count);
  return words.filter((_, at) => at % stride === 0).slice(0, count);
}
