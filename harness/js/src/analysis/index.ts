// What `build.mjs` uses of the analysis. Only the builds that need it pay for its parser.

export { compare } from "./changes.ts";
export { counted } from "./counted.ts";
export { journaled } from "./journaled.ts";
export { Program } from "./program.ts";
