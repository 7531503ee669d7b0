// Finds the code in the README and the guides, and gives it a server and files to work on.
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { COMMON, CREDENTIALS, countedPasswords, credentials, hashLines, once, table } from "./data.js";
import { type DatasetSpec, root, scratchFolder } from "./server.js";

export interface Snippet {
  language: string;
  code: string;
  /** As `file:line`. */
  place: string;
}

const guides = readdirSync(join(root, "docs")).filter((file) => file.endsWith(".md"));
export const PAGES = ["README.md", "web/sdk/README.md", ...guides.map((file) => `docs/${file}`)];

/** A page's fenced code, but for what follows a line `<!-- not run: reason -->`. */
export function snippetsOf(page: string): Snippet[] {
  const text = readFileSync(join(root, page), "utf8");
  const fences = text.matchAll(/(<!-- not run: .+-->\s*)?^( *)```(\w*)\n([\s\S]*?)^\2```$/gm);
  return [...fences]
    .filter(([, exempt]) => !exempt)
    .map(({ 2: indent = "", 3: language = "", 4: code = "", index }) => ({
      language,
      code: code.replace(new RegExp(`^${indent}`, "gm"), ""),
      place: `${page}:${text.slice(0, index).split("\n").length}`,
    }));
}

/** Points a snippet at the test's own servers, and refuses one that names any other. */
export function aim({ code, place }: Snippet, server: string, proxy = server): string {
  const aimed = code
    .replace(/https:\/\/lookup\.example\.org|http:\/\/(127\.0\.0\.1|localhost):8080/g, server)
    .replace(/http:\/\/(127\.0\.0\.1|localhost):8081/g, proxy);
  const addresses = aimed.match(/(?<!--allow-origin )\b(https?|s3):\/\/[\w.:-]+/g) ?? [];
  const foreign = addresses.find((address) => address !== server && address !== proxy);
  if (foreign) throw new Error(`${place} names ${foreign}, which is not a server of the test`);
  return aimed;
}

const COUNTS = Object.fromEntries(COMMON.map((password, at) => [password, password === "hunter2" ? 1352 : 9000 - at]));
const WORDS: [string, string][] = [
  ["lattice", "a regular grid of points"],
  ["ring", "a set with sums and products"],
  ["cipher", "a way to hide a message"],
];

/** The datasets that the docs speak of: `passwords`, `words` and `credentials`. */
export function exampleDatasets(): Promise<string[]> {
  const specs = [countedPasswords(COUNTS, "passwords", ["--full-hashes"]), table("words", WORDS), credentials()];
  return Promise.all(specs.map(once));
}

const JOB_FILES = {
  "blocklist.txt": "# Made up\nbad.example\nfiles.example/kits/\n",
  "networks.csv": "192.0.2.0,192.0.2.255,64496,Example Net\n2001:db8::,2001:db8::ffff,64497,Example Six\n",
  "codes.csv": "code,title\nS72,Fracture of femur\nS52,Fracture of forearm\n",
  "users.txt": "+44 7700 900123\n+44 7700 900124\n",
};
/**
 * These pages have a server of their own. Beside ranges a `get` would have to name its dataset, and no bits can be
 * revealed to one with full hashes.
 */
export const JOB_PAGES = ["blocklists", "ranges", "search", "contacts", "cost"].map((name) => `docs/${name}.md`);

/** Passwords as they are built by default. */
export const usualPasswords = () => once(countedPasswords(COUNTS, "passwords", []));

export function jobDatasets(): Promise<string[]> {
  const build = (kind: DatasetSpec["kind"], name: string, file: keyof typeof JOB_FILES, ...flags: string[]) =>
    once({ kind, name, input: { file, contents: JOB_FILES[file] }, flags });
  return Promise.all([
    build("set", "phishing", "blocklist.txt", "--keys=url"),
    build("ranges", "asn", "networks.csv", "--columns=start,end,asn,name"),
    build("search", "codes", "codes.csv"),
    build("set", "users", "users.txt", "--keys=phone", "--protect"),
  ]);
}

/** A folder with the files that the docs speak of. */
export async function exampleFolder(): Promise<string> {
  const folder = scratchFolder();
  mkdirSync(join(folder, "documents"));
  const files = {
    ...JOB_FILES,
    "passwords.txt": `${COMMON.join("\n")}\n`,
    "hashes.txt": hashLines(COUNTS),
    "words.csv": `${["word,definition", ...WORDS].join("\n")}\n`,
    "credentials.txt": CREDENTIALS,
    "vault.csv": "name,url,username,password,note\nMail,https://mail.example,alice,hunter2,\n",
    "records.bin": Uint8Array.from({ length: 64 * 32 }, (_, at) => at >> 5),
    "documents/readme.txt": "Read me.\n",
  };
  for (const [file, contents] of Object.entries(files)) writeFileSync(join(folder, file), contents);
  // With whatever lies beside each, such as its OPRF key.
  for (const dataset of await exampleDatasets()) cpSync(join(dataset, ".."), folder, { recursive: true });
  return folder;
}
