// Bundles the code of the npm package into its folder.

import { bundleOwn, given } from "./tools.mjs";

/** @type {import("esbuild").BuildOptions} */
const options = {
  outExtension: {},
  alias: { "driftless:sessions": given.sessions },
  loader: { ".wasm": "binary" },
};
await bundleOwn({ cli: "package/cli", test: "package/test" }, given.folder, options);
await bundleOwn({ index: "package/index" }, given.folder, {
  ...options,
  platform: "neutral",
  target: "es2022",
});
process.stdout.write("null");
