import { lookups } from "./lookups.js";

console.log(await lookups(process.argv[2]));
