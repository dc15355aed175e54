// Node 20 runs no TypeScript, so the tests bundle what they import.

import { fileURLToPath } from "node:url";
import { build } from "esbuild";

/** @param {string} code */
export function evaluate(code) {
  return import(`data:text/javascript,${encodeURIComponent(`${code}\n// ${Math.random()}`)}`);
}

/** @param {string} path Under `src`. */
export async function source(path) {
  const entryPoints = [fileURLToPath(new URL(`../src/${path}`, import.meta.url))];
  const { outputFiles } = await build({
    entryPoints,
    bundle: true,
    format: "esm",
    platform: "node",
    write: false,
  });
  return evaluate(outputFiles[0].text);
}

/** @type {typeof import("../src/analysis/index.ts")} */
export const analysis = await source("analysis/index.ts");

/** A game of one file. @param {string} contents */
export async function program(contents) {
  const { outputFiles } = await build({
    stdin: { contents, sourcefile: "game.ts", loader: "ts" },
    bundle: true,
    format: "esm",
    platform: "node",
    sourcemap: "external",
    outfile: "bundle.mjs",
    write: false,
    logLevel: "silent",
  });
  return new analysis.Program({ map: outputFiles[0].text, code: outputFiles[1].text, inputs: ["game.ts"] });
}
