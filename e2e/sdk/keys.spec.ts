import { once, table } from "../support/data.js";
import { expect, test } from "../support/page.js";
import { Site } from "../support/site.js";

/** Every character that normalisation or a change of case can touch, in runs of 400. */
function awkwardKeys(): string[] {
  const characters = Array.from({ length: 0x30000 }, (_, code) => String.fromCodePoint(code)).filter(
    (character) => /[\p{M}\p{CWCM}\p{CWKCF}]/u.test(character) || character.normalize("NFD") !== character,
  );
  const runs = Array.from({ length: Math.ceil(characters.length / 400) }, (_, at) =>
    characters.slice(at * 400).slice(0, 400),
  );
  return runs.map((run) => run.join(""));
}

/** A key as it was built, another spelling, and whether that is the same key without and with `--fold-case`. */
const SPELLINGS: [string, string, boolean, boolean][] = [
  ["café", "cafe\u0301", true, true],
  ["q\u0323\u0307", "q\u0307\u0323", true, true],
  ["한글", "한글".normalize("NFD"), true, true],
  ["padded", "\uFEFF\u00A0 padded\u0085\u3000", true, true],
  ["Straße", "STRASSE", false, true],
  ["ΟΔΟΣ", "οδοσ", false, true],
  ["ıslak", "islak", false, false],
  ["007", "7", false, false],
  ["x²", "x2", false, false],
];

for (const foldCase of [false, true]) {
  test(`the browser finds every key that the native build stored${foldCase ? ", with case folded" : ""}`, async ({
    page,
    open,
  }) => {
    const awkward = awkwardKeys();
    const stored = [...SPELLINGS.map(([key]) => key), ...awkward];
    const entries = stored.map((key, at): [string, string] => [key, `value ${at}`]);
    const flags = ["--batch", "64", ...(foldCase ? ["--fold-case"] : [])];
    await open(await Site.serve([once(table("keys", entries, flags))]));
    const found = await page.evaluate(
      async (keys) => (await client.dataset().getMany(keys)).map((value) => value && new TextDecoder().decode(value)),
      [...SPELLINGS.map(([, spelling]) => spelling), ...awkward],
    );
    const matches = (at: number) => SPELLINGS[at]?.[foldCase ? 3 : 2] ?? true;
    expect(found).toEqual(entries.map(([, value], at) => (matches(at) ? value : undefined)));
  });
}
