// The folder that a build has made, as a process that the CLI has started sees it.

import { readFileSync, readSync, writeSync } from "node:fs";
import * as modules from "node:module";
import type { Locate } from "../places.ts";
import type { Build } from "../play.ts";

// Copied now, since the functions of `fs` may be wrapped for the game.
const [readFile, write] = [readFileSync, writeSync];

export const isProbed = process.env.DRIFTLESS_PROBED !== undefined;
delete process.env.DRIFTLESS_PROBED;

/** `places.ts` knows the game's frames by these names. */
export const bundle = isProbed ? "driftless-probed.mjs" : "driftless-game.mjs";

export function file(name: string): Buffer<ArrayBuffer> {
  return readFile(new URL(name, import.meta.url));
}

export const build: Build = JSON.parse(file("build.json").toString());

let map: modules.SourceMap | undefined;

export const locate: Locate = (line, column) => {
  map ??= new modules.SourceMap(JSON.parse(file(`${bundle}.map`).toString()));
  const entry = map.findEntry(line - 1, column - 1);
  // The bundler's own helpers have no source, and would get that of an earlier line.
  if (!("originalSource" in entry) || entry.generatedLine !== line - 1) return undefined;
  return { file: decodeURI(entry.originalSource), line: entry.originalLine + 1 };
};

/** A pipe that something has made non-blocking may have to be asked again. */
function patiently(transfer: () => number): number {
  for (;;) {
    try {
      return transfer();
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code === "EOF") return 0;
      if (code !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

export function readRequests(): Buffer {
  const chunks = [];
  for (;;) {
    const chunk = Buffer.allocUnsafe(1 << 16);
    const count = patiently(() => readSync(0, chunk, 0, chunk.length, null));
    if (count === 0) return Buffer.concat(chunks);
    chunks.push(chunk.subarray(0, count));
  }
}

export function writeAll(descriptor: 1 | 2, bytes: Uint8Array): void {
  for (let done = 0; done < bytes.length; ) done += patiently(() => write(descriptor, bytes, done));
}

const exit = process.exit.bind(process);

export function end(message?: string): never {
  if (message !== undefined) writeAll(2, Buffer.from(`${message}\n`));
  return exit(message === undefined ? 0 : 1);
}
