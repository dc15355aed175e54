// Reads a share code on standard input, and prints the game that it really leads to.

import { text } from "node:stream/consumers";
import { validate } from "./share.ts";

console.log(JSON.stringify(await validate(await text(process.stdin), 7n)));
