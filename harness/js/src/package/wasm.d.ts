declare module "driftless:sessions" {
  /** `build.mjs` puts the bytes into the bundle, so that users need no loader for them. */
  const wasm: Uint8Array<ArrayBuffer>;
  export default wasm;
}
