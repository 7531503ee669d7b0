// Questions that between them need each WebAssembly file. They are plain data, so that other runtimes can be sent them.
import { credentials, once, passwordList, table } from "../support/data.js";
import { jobDatasets } from "../support/snippets.js";

export interface Question {
  /** Without one, the method is the client's own. */
  dataset?: string;
  method: string;
  args: unknown[];
}

const WORDS: [string, string][] = [["café", "open"]];
const TABLES = {
  plain: [],
  protected: ["--protect"],
  folded: ["--keys=text", "--fold-accents"],
  downloaded: ["--engine=download"],
  frodo: ["--engine=frodo"],
  sealpir: ["--engine=sealpir"],
  elgamal: ["--engine=elgamal"],
};

export const allowEngines = ["sealpir", "elgamal"];

export async function questionDatasets(): Promise<string[]> {
  const tables = Object.entries(TABLES).map(([name, flags]) => table(name, WORDS, flags));
  return [...(await Promise.all([passwordList(), credentials(), ...tables].map(once))), ...(await jobDatasets())];
}

export const FOUND = { breached: true, count: null, rank: 3 };
export const checkPassword = (password: string): Question => ({ method: "checkPassword", args: [password] });
export const getText = (dataset: string, key = " café".normalize("NFD")): Question => ({
  dataset,
  method: "getText",
  args: [key],
});

/** Each with the smallest file that can ask it, and its answer. */
export const QUESTIONS: [file: string, question: Question, answer: unknown][] = [
  ["packed", checkPassword("hunter2"), FOUND],
  ["packed", { method: "audit", args: [["hunter2", "other"]] }, [FOUND, { breached: false }]],
  ["packed", getText("plain"), "open"],
  ["oprf", getText("protected"), "open"],
  ["oprf", { method: "checkCredential", args: ["alice@example.org", "hunter2"] }, { breached: true }],
  ["kinds", getText("folded", "cafe"), "open"],
  ["kinds", getText("downloaded"), "open"],
  ["kinds", { dataset: "phishing", method: "hasMany", args: [["www.bad.example/a", "good.example"]] }, [true, false]],
  ["kinds", { dataset: "asn", method: "getJson", args: ["192.0.2.1"] }, { name: "Example Net" }],
  ["kinds", { dataset: "codes", method: "search", args: ["femur fract"] }, { results: [{ code: "S72" }] }],
  ["hinted", getText("frodo"), "open"],
  ["bfv", getText("sealpir"), "open"],
  ["group", getText("elgamal"), "open"],
];

export const ANSWERS = QUESTIONS.map(([, , answer]) => answer);
