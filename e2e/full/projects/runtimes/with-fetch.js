import { createClient } from "unasked";
import { askEach } from "./ask.js";

const { library, options, questions } = JSON.parse(process.argv[2]);
const { default: fetch } = await import(library);
console.log(JSON.stringify(await askEach(createClient({ ...options, fetch }), questions)));
