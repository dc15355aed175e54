// Bundles a game and the adapter around it with esbuild. The CLI runs this with the path of a `Job`,
// and reads the files that each bundle was made from on its standard output.

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { extname, join, relative, resolve } from "node:path";
import { analysis, bundleOwn, esbuild, given } from "./tools.mjs";

/**
 * @typedef {object} Job
 * @property {string} root
 * @property {string} entry From the root.
 * @property {Record<string, string>} texts Other contents for files that are imported as text.
 * @property {Bundle[]} bundles
 *
 * @typedef {object} Bundle
 * @property {"node" | "bun" | "browser"} kind
 * @property {import("./src/play.ts").Build["variant"]} variant
 * @property {string} target
 * @property {Record<string, string>} env
 * @property {string} folder
 */

/** @type {Job} */
const job = given;

const CODE = /\.[cm]?[jt]sx?$/;
const META = /\bimport\.meta(?=\.(url|dirname|filename|env)\b)/g;
const DEFERS =
  /\b(async|await|Promise|then|queueMicrotask|nextTick|set(Timeout|Interval|Immediate)|MessageChannel)\b|\bimport\s*\(|\bfrom "|\b__require\(/;

/** Each file is read once, so that every bundle has the same source. @type {Map<string, string>} */
const sources = new Map(Object.entries(job.texts));
/** @type {Set<string>} */
const texts = new Set();
/** Files of which only the name is built in. @type {Set<string>} */
const named = new Set();

/** @param {string} path */
function source(path) {
  if (!sources.has(path)) sources.set(path, readFileSync(path, "utf8"));
  return sources.get(path) ?? "";
}

/** Code for a file's own URL, wherever the workspace is served or copied to. @param {string} path */
function urlOf(path) {
  const steps = relative(job.root, path).split(/[/\\]/).map(encodeURIComponent);
  return `new URL(${JSON.stringify(steps.join("/"))}, globalThis[Symbol.for("driftless.root")]).href`;
}

/**
 * Keeps what a module knows of its own place, which bundling would lose. No line moves.
 * @param {string} path
 * @param {Bundle} bundle
 */
function withItsPlace(path, { kind, env }) {
  const text = source(path).replace(/^\uFEFF?#!/, "//");
  const file = kind === "browser" ? "undefined" : `__driftlessPath(${urlOf(path)})`;
  const folder =
    kind === "browser" ? "undefined" : `__driftlessPath(new URL(".", ${urlOf(path)})).slice(0, -1)`;
  const replaced = text.replace(META, "__ownMeta__");
  let added = "";
  if (replaced !== text) {
    const isDev = env.NODE_ENV === "development";
    const vite = {
      MODE: env.NODE_ENV ?? "production",
      DEV: isDev,
      PROD: !isDev,
      SSR: kind !== "browser",
      ...env,
    };
    added += `var __ownMeta__ = { url: ${urlOf(path)}, filename: ${file}, dirname: ${folder}, env: ${JSON.stringify(vite)} };`;
  }
  for (const [name, value] of kind === "browser"
    ? []
    : [
        ["__filename", file],
        ["__dirname", folder],
      ]) {
    const isDeclared = new RegExp(`\\b(const|let|var|import)\\b[^=;\\n]*\\b${name}\\b`).test(text);
    if (text.includes(name) && !isDeclared) added += `var ${name} = ${value};`;
  }
  return added + replaced;
}

/** Imports as Vite and webpack give them. @param {Bundle} bundle @returns {import("esbuild").Plugin} */
function loader(bundle) {
  return {
    name: "driftless",
    setup(build) {
      build.onLoad({ filter: /./, namespace: "file" }, ({ path, suffix, with: attributes }) => {
        const extension = extname(path);
        if (suffix === "?raw" || attributes.type === "text" || (extension === ".txt" && suffix === "")) {
          texts.add(path);
          return { contents: source(path), loader: "text" };
        }
        if (suffix !== "?url" && CODE.test(path))
          return { contents: withItsPlace(path, bundle), loader: "default" };
        if (suffix !== "?url" && extension === ".json") return { contents: source(path), loader: "json" };
        if (suffix !== "?url" && [".wasm", ".node", ""].includes(extension)) return undefined;
        // Styles, pictures and sounds are only named.
        named.add(path);
        return { contents: `export default ${urlOf(path)};`, loader: "js" };
      });
    },
  };
}

/** @param {Bundle} bundle @param {"game" | "probed"} name */
async function bundleGame(bundle, name) {
  const isBrowser = bundle.kind === "browser";
  const forNode =
    'import { createRequire as __driftlessRequire } from "node:module"; ' +
    'import { fileURLToPath as __driftlessPath } from "node:url"; ' +
    'const require = __driftlessRequire(globalThis[Symbol.for("driftless.root")]);';
  const { outputFiles = [], metafile } = await esbuild.build({
    absWorkingDir: job.root,
    entryPoints: [`./${job.entry}`],
    // Nothing is written there. It makes the paths in the source map start from the root.
    outfile: join(job.root, `driftless-${name}.mjs`),
    write: false,
    bundle: true,
    format: "esm",
    platform: isBrowser ? "browser" : "node",
    conditions: bundle.kind === "bun" ? ["bun", "module"] : undefined,
    external: bundle.kind === "bun" ? ["bun", "bun:*"] : [],
    banner: { js: isBrowser ? "" : forNode },
    define: isBrowser ? { "process.env.NODE_ENV": JSON.stringify(bundle.env.NODE_ENV ?? "production") } : {},
    // Runtimes have yet to get the first two. The last turns `**` into a call.
    supported: { decorators: false, using: false, "exponent-operator": name === "game" },
    // Its calls would only be in the way of an analysis.
    keepNames: bundle.variant === "plain",
    sourcemap: "external",
    sourcesContent: false,
    metafile: true,
    logLevel: "silent",
    plugins: [loader(bundle)],
  });
  const [map, code] = [".map", ".mjs"].map(
    (end) => outputFiles.find((it) => it.path.endsWith(end))?.text ?? "",
  );
  const inputs = Object.keys(metafile?.inputs ?? {}).filter((it) => !it.startsWith("(disabled):"));
  const pow = '$1globalThis[Symbol.for("driftless.pow")];';
  const bundled = {
    code: name === "probed" ? code.replace(/^(var __pow\d* = )Math\.pow;$/m, pow) : code,
    map,
    inputs,
  };
  writeFileSync(join(bundle.folder, `driftless-${name}.mjs`), await instrumented(bundle, name, bundled));
  writeFileSync(join(bundle.folder, `driftless-${name}.mjs.map`), map);
  const files = inputs.map((it) => resolve(job.root, it.replace(/(\?\w+| with \{.*})$/, "")));
  const isBuiltIn = (/** @type {string} */ it) => sources.has(it) || !named.has(it);
  return { files: files.filter(isBuiltIn), mayDefer: DEFERS.test(code.replace(forNode, "")) };
}

/**
 * @param {Bundle} bundle
 * @param {"game" | "probed"} name
 * @param {import("./src/analysis/program.ts").Bundled} bundled
 */
async function instrumented({ variant, folder }, name, bundled) {
  if (variant === "listed" && name === "game")
    writeFileSync(join(folder, "listing.json"), JSON.stringify(bundled));
  if (variant === "plain" || variant === "listed") return bundled.code;
  const { Program, counted, journaled } = await analysis();
  if (variant === "journaled") return journaled(new Program(bundled));
  const { code, coverage } = counted(new Program(bundled));
  if (name === "game") writeFileSync(join(folder, "coverage.json"), JSON.stringify(coverage));
  return code;
}

/** @param {Bundle} bundle */
async function bundleAll(bundle) {
  mkdirSync(bundle.folder, { recursive: true });
  /** @type {Record<string, string>} */
  const hosts =
    bundle.kind === "browser" ? { main: "hosts/browser", page: "hosts/page" } : { main: "hosts/node" };
  const [{ files, mayDefer }] = await Promise.all([
    bundleGame(bundle, "game"),
    bundleGame(bundle, "probed"),
    bundleOwn(hosts, bundle.folder),
  ]);
  const build = { target: bundle.target, entry: job.entry, variant: bundle.variant, mayDefer };
  writeFileSync(join(bundle.folder, "build.json"), JSON.stringify(build));
  return files;
}

const results = await Promise.all(
  job.bundles.map((bundle) =>
    bundleAll(bundle).then(
      (files) => ({ Ok: { files, texts: files.filter((it) => texts.has(it)) } }),
      async (error) => {
        const messages =
          error.errors && (await esbuild.formatMessages(error.errors.slice(0, 10), { kind: "error" }));
        return { Err: messages ? messages.join("").trimEnd() : String(error) };
      },
    ),
  ),
);
process.stdout.write(JSON.stringify(results));
