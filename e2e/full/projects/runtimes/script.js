// It never closes its client, as an idle worker must not keep the process alive.
import { createClient } from "unasked";
import { askEach } from "./ask.js";

const { options, questions } = JSON.parse(process.argv[2]);
console.log(JSON.stringify(await askEach(createClient(options), questions)));
