// Small tables and revealed bits, through the SDK.
import { blake3 } from "@noble/hashes/blake3.js";
import { type ClientOptions, createClient, type Lookup } from "unasked";
import { afterAll, beforeAll, expect, test } from "vitest";
import { countedPasswords, credentials, hashLines, passwordList, table } from "../support/data.js";
import { buildDataset } from "../support/server.js";
import { Site } from "../support/site.js";

let site: Site;
beforeAll(async () => {
  const specs = [
    countedPasswords({ hunter2: 1352, tulip: 7 }, "small", ["--counts=rounded", "--false-positives=1e-6"]),
    passwordList(["hunter2"], ["--hash=ntlm"], "ntlm"),
    passwordList(["hunter2"], ["--engine=frodo"], "hinted"),
    table("words", [["Ring", "a set"]], ["--fold-case", "--layout=buckets"]),
    credentials("accounts", ["--slow-hash-memory=8KiB"]),
  ];
  site = await Site.serve(specs.map(buildDataset));
});
afterAll(Site.stopAll);

const client = (options: Partial<ClientOptions> = {}) => createClient({ url: site.url, worker: false, ...options });
const small = { dataset: "small" };

/** As docs/protocol.md defines a password's key. */
function firstBits(password: string, bits: number): string {
  const sha1 = Buffer.from(hashLines({ [password]: 1 }).slice(0, 40), "hex");
  const hash = blake3(sha1, { key: Buffer.from("unasked/1 password fingerprint\0\0") });
  return Buffer.from(hash).readUInt16BE().toString(2).padStart(16, "0").slice(0, bits);
}

test("a rounded count says so, and reaches every threshold that the exact one may have reached", async () => {
  const sdk = client();
  expect(await sdk.info()).toContainEqual(expect.objectContaining({ counts: "rounded", falsePositives: 1e-6 }));
  const checks = [1, 5, 7, 9, 10].map((minCount) => sdk.checkPassword("tulip", { ...small, minCount }));
  const expected = [true, true, true, true, false].map((breached) => ({
    breached,
    count: 5,
    rank: null,
    rounded: true,
  }));
  expect(await Promise.all(checks)).toStrictEqual(expected);
  expect(await sdk.checkPassword("safe", small)).toStrictEqual({ breached: false, count: null, rank: null });
});

test("onLookup shows the bits that were revealed, and by default there are none", async () => {
  const lookups: Lookup[] = [];
  const onLookup = (lookup: Lookup) => lookups.push(lookup);
  for (const revealBits of [undefined, 0, 6, 16]) {
    expect(await client({ revealBits, onLookup }).checkPassword("hunter2", small)).toMatchObject({ count: 1000 });
  }
  const bits = [undefined, undefined, firstBits("hunter2", 6), firstBits("hunter2", 16)];
  expect(lookups.map(({ revealed }) => revealed)).toEqual(bits);
  expect(new Set(lookups.map(({ uploadBytes }) => uploadBytes)).size).toBe(1);
});

test("an audit keeps its results in order, and its padding does not stand out", async () => {
  const seen: unknown[] = [];
  const sdk = client({ revealBits: 16, onLookup: ({ revealed }) => seen.push(revealed) });
  const results = await sdk.audit(["safe", "tulip", "hunter2"], { ...small, padTo: 12 });
  expect(results).toMatchObject([{ breached: false }, { count: 5 }, { count: 1000 }]);
  expect(seen).toHaveLength(12);
  expect(seen).toEqual(expect.arrayContaining(["safe", "tulip", "hunter2"].map((it) => firstBits(it, 16))));
  expect(new Set(seen).size).toBeGreaterThan(9);
});

test("a dataset with another hash, or that cannot take bits, gets no request beside that for its manifest", async () => {
  const sdk = client({ revealBits: 6 });
  const calls: [() => Promise<unknown>, string][] = [
    [() => sdk.checkPassword("hunter2", { dataset: "ntlm" }), "keys are ntlm"],
    [() => sdk.checkPassword("hunter2", { dataset: "hinted" }), "not packed"],
    [() => sdk.dataset("words").get("ring"), "keys are fold-case"],
    [() => sdk.checkCredential("alice@example.org", "hunter2"), "protected"],
  ];
  for (const [call, why] of calls) {
    const exchanges = await site.capture(() => expect(call()).rejects.toThrow(why));
    expect(exchanges.filter(({ method, route }) => method !== "GET" || route === "hint")).toEqual([]);
  }
  const named = (revealOf: ClientOptions["revealOf"]) => client({ revealBits: 6, revealOf });
  expect(await named("ntlm").checkPassword("hunter2", { dataset: "ntlm" })).toMatchObject({ rank: 1 });
  expect(await named("fold-case").dataset("words").getText("RING")).toBe("a set");
  await expect(named("md5" as "sha1").checkPassword("hunter2", small)).rejects.toThrow("sha1, ntlm");
  for (const revealBits of [-1, 1.5, 17, "6"]) expect(() => client({ revealBits } as object)).toThrow("0 to 16");
});
