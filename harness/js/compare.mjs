// Prints what differs between two listed builds.

import { readFileSync } from "node:fs";
import { analysis, given } from "./tools.mjs";

const { Program, compare } = await analysis();
const read = (/** @type {string} */ listing) => new Program(JSON.parse(readFileSync(listing, "utf8")));
process.stdout.write(JSON.stringify(compare([read(given.release), read(given.working)])));
