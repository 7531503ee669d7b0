// `check.mjs PACKAGE URL PASSWORD...`: checks passwords with nothing but the bindings that wasm-pack made.
const [entry = "", url, ...passwords] = process.argv.slice(2);
const { Client, hash } = await import(entry);

const dataset = `${url}/v1/datasets/passwords`;
const { descriptor } = await (await fetch(dataset)).json();
const none = new Uint8Array();
const client = new Client("passwords", Buffer.from(descriptor, "hex"), none, [], none, Date.now() / 1000, 0);
const lookup = client.ask("passwords", hash("passwords", passwords, 1), () => {});
for (let route = lookup.next(); route; route = lookup.next()) {
  const reply = await fetch(`${dataset}/${route}`, { method: "POST", body: lookup.body() });
  lookup.receive(new Uint8Array(await reply.arrayBuffer()));
}
console.log(JSON.stringify(lookup.finish()));
