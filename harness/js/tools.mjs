// What the scripts beside this one share. The CLI runs each with the path of a JSON file.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

/** `modules` is the folder with the packages that driftless has installed for itself. */
export const given = JSON.parse(readFileSync(process.argv[2], "utf8"));

/** @type {typeof import("esbuild")} */
export const esbuild = createRequire(import.meta.url)(join(given.modules, "esbuild"));

const here = fileURLToPath(new URL(".", import.meta.url));

/**
 * @param {Record<string, string>} entries The file under `src` for each output.
 * @param {string} folder
 * @param {import("esbuild").BuildOptions} options
 */
export function bundleOwn(entries, folder, options = {}) {
  return esbuild.build({
    absWorkingDir: here,
    entryPoints: Object.entries(entries).map(([out, name]) => ({ in: `src/${name}.ts`, out })),
    outdir: folder,
    outExtension: { ".js": ".mjs" },
    bundle: true,
    format: "esm",
    platform: "node",
    tsconfigRaw: {},
    logLevel: "silent",
    ...options,
  });
}

/** @type {Promise<typeof import("./src/analysis/index.ts")> | undefined} */
let loaded;

export function analysis() {
  // This folder lies in the user's project, which may have other versions of the same packages.
  const alias = Object.fromEntries(["acorn", "eslint-scope"].map((it) => [it, join(given.modules, it)]));
  loaded ??= bundleOwn({ analysis: "analysis/index" }, here, { alias }).then(
    () => import(pathToFileURL(join(here, "analysis.mjs")).href),
  );
  return loaded;
}
