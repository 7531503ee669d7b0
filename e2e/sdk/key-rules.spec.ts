// The browser lends the key rules its own Unicode tables and its URL parser. It must agree with the native build.
import vectors from "../../docs/key-vectors.json" with { type: "json" };
import { expect, test } from "../support/page.js";
import { buildDataset } from "../support/server.js";
import { Site } from "../support/site.js";

test("each spelling in the vectors finds the entry that the native build stored", async ({ page, open }) => {
  const built = vectors.map(({ keys, flags, same }, at) => {
    const input = { file: "keys.json", contents: JSON.stringify(same.map(([canonical]) => canonical)) };
    return buildDataset({
      kind: "set",
      name: `set-${at}`,
      input,
      flags: ["--keys", keys, ...flags, "--engine=download"],
    });
  });
  await open(await Site.serve(built));
  for (const [at, { region, same, invalid }] of vectors.entries()) {
    const keys = [...same.flat(), ...invalid];
    const found = await page.evaluate(
      async ({ name, keys, region }) =>
        (await client.dataset(name).hasEach(keys, { region })).map((it) => (it instanceof Error ? it.code : it)),
      { name: `set-${at}`, keys, region },
    );
    const expected = keys.map((key, place) => [key, place < same.flat().length || "invalid-input"]);
    expect(keys.map((key, place) => [key, found[place]])).toEqual(expected);
  }
});

test("the browser folds every accent, and splits every word, as the native build does", async ({ page, open }) => {
  const letters = Array.from({ length: 0x30000 }, (_, code) => String.fromCodePoint(code)).filter(
    (letter) => letter.normalize("NFD") !== letter && !/\p{Script=Hangul}/u.test(letter),
  );
  const keys = Array.from({ length: Math.ceil(letters.length / 50) }, (_, at) =>
    letters.slice(50 * at, 50 * at + 50).join(""),
  );
  const titles = ["Ångström’s Größe", "naïve—Café", "東京 tower", "İzmir ΟΔΌΣ", "हिन्दी भाषा"];
  const input = (list: unknown[]) => ({ file: "in.json", contents: JSON.stringify(list) });
  const flags = ["--engine=download"];
  await open(
    await Site.serve([
      buildDataset({
        kind: "set",
        name: "accents",
        input: input(keys),
        flags: ["--fold-accents", "--fold-case", ...flags],
      }),
      buildDataset({ kind: "search", name: "titles", input: input(titles.map((title) => ({ title }))), flags }),
    ]),
  );
  expect(await page.evaluate((keys) => client.dataset().hasMany(keys), keys)).toEqual(keys.map(() => true));
  const searches = ["angstrom grosse", "CAFE naive", "京東", "izmir οδος", "हिन्दी भा"];
  const found = await page.evaluate((all) => Promise.all(all.map((words) => client.dataset().search(words))), searches);
  expect(found.map(({ results }) => results)).toEqual(titles.map((title) => [{ title }]));
});

test("a directory is kept between visits, and a password check loads none of this code", async ({ page, open }) => {
  const contents = Array.from({ length: 2000 }, (_, at) => `${at}0,${at}5,owner ${at * at}`).join("\n");
  const site = await Site.serve([
    buildDataset({ kind: "ranges", name: "owners", input: { file: "in.csv", contents } }),
    buildDataset({ kind: "passwords", name: "passwords", input: { file: "in.txt", contents: "hunter2\n" } }),
  ]);
  const modules = () => site.downloads.filter((path) => path.endsWith(".wasm")).map((path) => path.split("/").pop());
  await open(site);
  await page.evaluate(() => client.checkPassword("hunter2"));
  expect(modules()).toEqual(["packed.wasm"]);
  const visit = async () => {
    await open(site);
    const ask = async () => expect(await page.evaluate(() => client.dataset("owners").getText("35"))).toBe("owner 9");
    return (await site.capture(ask)).map(({ route }) => route);
  };
  expect(await visit()).toEqual(["owners", "hint", "query"]);
  expect(await visit()).toEqual(["owners", "query"]);
});
