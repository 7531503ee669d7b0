import { ZxcvbnFactory } from "@zxcvbn-ts/core";
import { pwnedPassword as theirs } from "hibp";
import { type Client, createClient, UnaskedError } from "unasked";
import { pwnedPassword } from "unasked/hibp";
import { createTestClient } from "unasked/testing";
import { createMatcher } from "unasked/zxcvbn";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { COMMON, countedPasswords, credentials, hashLines, once, passwordList, table } from "../support/data.js";
import { routes, Site } from "../support/site.js";

/** zxcvbn thinks well of this one. */
const LEAKED = "Tr0ub4dor&3-horse-staple";
const COUNTS = { hunter2: 1352, [LEAKED]: 7, 123456: 9000, "": 2, "\ufffd": 3 };

let site: Site;
beforeAll(async () => {
  site = await Site.serve([once(countedPasswords(COUNTS, "pwned"))]);
});
beforeEach(() => site.reset());
afterAll(Site.stopAll);

/** Serves the range of Pwned Passwords that hibp will ask for. */
function serveRange(password: string) {
  const prefix = hashLines({ [password]: 0 }).slice(0, 5);
  const lines = hashLines(COUNTS).split("\r\n");
  const range = lines.filter((line) => line.startsWith(prefix)).map((line) => line.slice(5));
  site.files[`/range/${prefix}`] = { body: range.join("\r\n") };
}

test("pwnedPassword gives what hibp's gives, for the same arguments", async () => {
  const ours: typeof theirs = pwnedPassword;
  const options = { baseUrl: site.url, addPadding: true, timeoutMs: 20_000 };
  for (const password of ["hunter2", LEAKED, "never seen"]) {
    serveRange(password);
    expect(await ours(password, options)).toBe(await theirs(password, options));
  }
  expect(await ours("hunter2", options)).toBe(1352);
  expect(await pwnedPassword("hunter2", { client: createTestClient({ passwords: ["hunter2"] }) })).toBe(1);
  site.spoil("query", () => ({ status: 500, body: "" }));
  await expect(ours("hunter2", options)).rejects.toBeInstanceOf(UnaskedError);
});

test("pwnedPassword takes the loose arguments that hibp's takes", async () => {
  const both = async (password: unknown, more: object = {}) => {
    serveRange(String(password));
    const options = { baseUrl: site.url, ...more };
    return Promise.all([pwnedPassword, theirs].map((check) => check(password as string, options)));
  };
  const noLimit = [0, null, Number.NaN].map((timeoutMs) => ({ timeoutMs }));
  for (const options of [...noLimit, { signal: null }, { userAgent: "mine" }, { baseUrl: `${site.url}/` }]) {
    expect(await both("hunter2", options)).toEqual([1352, 1352]);
  }
  expect(await both(123456)).toEqual([9000, 9000]);
  expect(await both("")).toEqual([2, 2]);
  expect(await both("\ud800")).toEqual([3, 3]);
  expect(await both("long".repeat(50_000))).toEqual([0, 0]);
  expect(site.exchanges.map(({ headers }) => headers["user-agent"])).not.toContain("mine");
});

test("pwnedPassword refuses a missing password or address, and keeps a time limit", async () => {
  const baseUrl = site.url;
  await expect(pwnedPassword(undefined as never, { baseUrl })).rejects.toMatchObject({ code: "invalid-input" });
  await expect(pwnedPassword("hunter2")).rejects.toThrow("set baseUrl");
  site.intercept = () => new Promise(() => {});
  await expect(pwnedPassword("hunter2", { baseUrl, timeoutMs: 50 })).rejects.toMatchObject({ code: "timeout" });
});

describe("the zxcvbn matcher", () => {
  const strength = () => new ZxcvbnFactory({}, { pwned: createMatcher(createClient({ url: site.url })) });

  test("gives a breached password the lowest score, and leaves others alone", async () => {
    expect(new ZxcvbnFactory().check(LEAKED).score).toBe(4);
    expect(await strength().checkAsync(LEAKED)).toMatchObject({ score: 0, feedback: { warning: "pwned" } });
    expect((await strength().checkAsync("ochre walrus hums quietly")).score).toBe(4);
  });

  test("sends one query, even for a password with parts that repeat", async () => {
    const zxcvbn = strength();
    await Promise.all([zxcvbn.checkAsync("abcabcabc-xyzxyzxyz"), zxcvbn.checkAsync("plain")]);
    expect(routes(site.exchanges)).toEqual(["datasets", "query", "query"]);
  });

  test("rejects when it could not check", async () => {
    site.spoil("query", () => ({ status: 500, body: "" }));
    await expect(strength().checkAsync(LEAKED)).rejects.toMatchObject({ code: "server-error" });
  });
});

describe("the test client", () => {
  const words = { lattice: "a grid", café: '{"open":true}' };
  const standIn = () =>
    createTestClient({
      passwords: COMMON,
      credentials: [{ username: "alice@example.org", password: "hunter2" }],
      datasets: { words },
    });

  test("answers as a real one does", async () => {
    const real = await Site.serve([
      once(passwordList()),
      once(credentials()),
      once(table("words", Object.entries(words))),
    ]);
    const use = (client: Client) =>
      Promise.all(
        [
          client.checkPassword("hunter2"),
          client.checkPassword("Hunter2"),
          client.audit(["123456", "other", { password: "123456" }]),
          client.checkCredential(" Alice@example.org", "hunter2"),
          client.dataset("words").getMany(["lattice", "absent", " lattice"]),
          client.dataset().getJson("café".normalize("NFD")),
          client.dataset("nothing").get("lattice"),
          client.checkPassword(7 as never),
        ].map((call) => call.catch((error) => error.code)),
      );
    expect(await use(standIn())).toEqual(await use(createClient({ url: real.url })));
  });

  test("fails on demand", async () => {
    const client = standIn();
    client.failWith("network");
    const error = await client.checkPassword("hunter2").catch((error) => error);
    expect(error).toBeInstanceOf(UnaskedError);
    expect(error.code).toBe("network");
    client.failWith();
    expect((await client.checkPassword("hunter2")).rank).toBe(3);
  });
});
