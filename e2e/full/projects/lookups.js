// Uses each part of the package that a bundler could lose: the default file, the worker, files that load on demand,
// and the other entry points.
import { createClient, readVaultExport, UnaskedError } from "unasked";
import "unasked/element";
import { pwnedPassword } from "unasked/hibp";
import { createTestClient } from "unasked/testing";

export async function lookups(url) {
  const rank = async (dataset, worker) =>
    (await createClient({ url, worker }).checkPassword("hunter2", { dataset })).rank;
  const missing = createTestClient().dataset("none").get("key");
  const results = [
    rank("passwords", false),
    rank("passwords", true),
    rank("hinted", true),
    pwnedPassword("hunter2", { baseUrl: url, dataset: "passwords" }),
    missing.catch((error) => error instanceof UnaskedError),
    readVaultExport("username,password\nann,x").then(({ entries }) => entries.length),
  ];
  return (await Promise.all(results)).join(" ");
}

export const lookupsInPage = () => lookups(new URLSearchParams(location.search).get("url")).catch(String);
