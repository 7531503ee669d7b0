// `npm run release` makes what users install, in dist/release. It publishes nothing.
// Names after `--` pick parts, and leave the other files there: `npm run release -- binary --target linux-arm64`.
import { parseArgs } from "node:util";
import { main } from "../run.js";
import { clearRelease, releaseFolder } from "./files.js";
import { makeParts, partNames } from "./parts.js";
import { targetNamed, targets } from "./targets.js";
import { checkVersion } from "./version.js";

await main(async () => {
  const { values, positionals } = parseArgs({
    options: { target: { type: "string", multiple: true }, tag: { type: "string" } },
    allowPositionals: true,
  });
  checkVersion(values.tag);
  const unknown = positionals.find((name) => !partNames.includes(name));
  if (unknown) throw new Error(`there is no part "${unknown}"; there are ${partNames.join(", ")}`);
  const chosen = values.target?.map(targetNamed) ?? targets.filter(({ os }) => os === process.platform);
  const foreign = chosen.find(({ os }) => os !== "linux" && os !== process.platform);
  if (foreign) throw new Error(`${foreign.name} needs its vendor's SDK, so build it on that system`);

  if (positionals.length === 0) clearRelease();
  await makeParts(positionals.length > 0 ? positionals : partNames, chosen);
  console.error(`\nThe files are in ${releaseFolder}`);
});
