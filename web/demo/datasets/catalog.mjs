// What the page and the dataset builder must agree on.

export const PASSWORDS = "passwords";
export const WORDS = "words";
export const CREDENTIALS = "credentials";
export const MEANINGS = "meanings";
export const BLOCKLIST = "blocklist";
export const NETWORKS = "networks";

/** The dataset of networks has only this many, the largest. */
export const NETWORK_COUNT = 2000;

export const ENGINES = [
  { name: "packed", trait: "The default. Needs no setup" },
  { name: "simple", trait: "SimplePIR. Downloads a hint", hasHint: true },
  { name: "frodo", trait: "FrodoPIR. Downloads a hint", hasHint: true },
  { name: "sealpir", trait: "Optimised SealPIR. Uploads keys" },
  { name: "mulpir", trait: "MulPIR. Uploads keys" },
  { name: "vectorized", trait: "For batches. Uploads keys" },
  { name: "xpir", trait: "Stern's scheme. A baseline" },
  { name: "elgamal", trait: "An elliptic-curve baseline" },
  { name: "gentry-ramzan", trait: "Few bytes, much arithmetic" },
  { name: "damgard-jurik", trait: "A factoring baseline" },
  { name: "download", trait: "Fetches the whole table", hasHint: true },
];

/** @param {string} engine */
export const elementsDataset = (engine) => `elements-${engine}`;
