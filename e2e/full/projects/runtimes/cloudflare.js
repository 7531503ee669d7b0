// A Cloudflare Worker that asks what it is sent, with clients that outlive their requests.
import { createClient, readVaultExport, UnaskedError } from "unasked";
import { pwnedPassword } from "unasked/hibp";
import { createTestClient } from "unasked/testing";
import bfv from "unasked/wasm/bfv.wasm";
import group from "unasked/wasm/group.wasm";
import hinted from "unasked/wasm/hinted.wasm";
import kinds from "unasked/wasm/kinds.wasm";
import oprf from "unasked/wasm/oprf.wasm";
import packed from "unasked/wasm/packed.wasm";
import vault from "unasked/wasm/vault.wasm";
import { ask } from "./ask.js";

const modules = { packed, oprf, kinds, hinted, bfv, group };
const clients = new Map();

const useOtherEntryPoints = (client) =>
  Promise.all([
    pwnedPassword("hunter2", { client }),
    readVaultExport("username,password\nann,x", { wasmModule: vault }).then(({ entries }) => entries.length),
    createTestClient()
      .dataset("none")
      .get("key")
      .catch((error) => error instanceof UnaskedError),
  ]);

export default {
  async fetch(request) {
    const { id, file, options, question } = await request.json();
    if (!clients.has(id)) clients.set(id, createClient({ ...options, wasmModule: modules[file] }));
    const client = clients.get(id);
    return Response.json(await (question ? ask(client, question) : useOtherEntryPoints(client)));
  },
};
