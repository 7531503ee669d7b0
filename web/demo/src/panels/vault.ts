import { readVaultExport, UnaskedError } from "unasked";
import { PASSWORDS } from "../../datasets/catalog.mjs";
import { Bench } from "../bench.js";
import { find } from "../dom.js";
import { explainFailure } from "../failure.js";
import sampleVault from "../sample-vault.csv?raw";
import { compareVault } from "../trace/comparison.js";
import { describeAudit } from "./vault-report.js";

/** The server sees the number of passwords only as a multiple of this. */
const PAD_TO = 16;

function keepIfAboutTheFile(error: unknown): UnaskedError {
  if (error instanceof UnaskedError && error.code === "invalid-input") return error;
  throw error;
}

/** `reveal` brings the panel into view, since a file may be dropped anywhere on the page. */
export function mountVault(panel: HTMLElement, reveal: () => void) {
  const bench = new Bench(panel);
  const audit = (file: Blob | string) =>
    bench.run("Auditing…", async (options) => {
      const vault = await readVaultExport(file, { signal: options.signal }).catch(keepIfAboutTheFile);
      if (vault instanceof UnaskedError)
        return { tone: "error", title: "Could not read the file", text: explainFailure(vault) };
      const results = await bench.client.audit(vault.entries, { ...options, dataset: PASSWORDS, padTo: PAD_TO });
      const distinct = new Set(vault.entries.map((entry) => entry.password));
      return { ...describeAudit(vault, results), comparison: compareVault(distinct.size) };
    });

  const picker = find<HTMLInputElement>(panel, "input[type=file]");
  picker.addEventListener("change", () => {
    const file = picker.files?.[0];
    if (file) void audit(file);
    // Otherwise choosing the same file again would be no change.
    picker.value = "";
  });
  find(panel, ".examples button").addEventListener("click", () => audit(sampleVault));

  const zone = find(panel, ".drop");
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    // Left alone, the browser would open the export and put every password on the screen.
    event.preventDefault();
    reveal();
    zone.classList.add("over");
  });
  addEventListener("dragleave", () => zone.classList.remove("over"));
  addEventListener("drop", (event) => {
    zone.classList.remove("over");
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    event.preventDefault();
    reveal();
    panel.scrollIntoView({ block: "nearest" });
    void audit(file);
  });
}
