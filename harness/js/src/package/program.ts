// The CLI that the npm package brings along.

import { accessSync, chmodSync, constants, existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

export function program(): { path: string; env: NodeJS.ProcessEnv } {
  const beside = (name: string) => fileURLToPath(new URL(name, import.meta.url));
  const system = `${process.platform}-${process.arch}`;
  const path = beside(`bin/${system}/driftless${process.platform === "win32" ? ".exe" : ""}`);
  if (!existsSync(path)) {
    throw new Error(
      `this package of driftless has no program for ${system}; install cargo-driftless with cargo`,
    );
  }
  try {
    accessSync(path, constants.X_OK);
  } catch {
    // Some package managers drop the mode of a file that is not under `bin` in package.json.
    chmodSync(path, 0o755);
  }
  return { path, env: { ...process.env, DRIFTLESS_GUEST: beside("guest.wasm") } };
}
