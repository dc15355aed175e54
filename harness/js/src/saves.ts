// A save as bytes. The first says what `save` returned, so that `restore` gets the same.

import { BadAdapter } from "./simulation.ts";

const [TEXT, CODE_UNITS, BYTES, BUFFER, NODE_BUFFER] = [0, 1, 2, 3, 4];

export function encodeSave(save: unknown): Uint8Array {
  const [kind, view] = viewOf(save);
  const bytes = new Uint8Array(1 + view.byteLength);
  bytes[0] = kind;
  bytes.set(new Uint8Array(view.buffer, view.byteOffset, view.byteLength), 1);
  return bytes;
}

function viewOf(save: unknown): [number, ArrayBufferView] {
  if (typeof save === "string") {
    // Compressors make strings with halves of surrogate pairs, which UTF-8 cannot hold.
    if (!/\p{Surrogate}/u.test(save)) return [TEXT, new TextEncoder().encode(save)];
    return [CODE_UNITS, Uint16Array.from({ length: save.length }, (_, at) => save.charCodeAt(at))];
  }
  if (save instanceof Uint8Array) return [globalThis.Buffer?.isBuffer?.(save) ? NODE_BUFFER : BYTES, save];
  if (save instanceof ArrayBuffer) return [BUFFER, new DataView(save)];
  throw new BadAdapter("`save` must return a string, a Uint8Array or an ArrayBuffer");
}

export function decodeSave(bytes: Uint8Array): string | Uint8Array | ArrayBuffer {
  const rest = bytes.slice(1);
  switch (bytes[0]) {
    case TEXT:
      return new TextDecoder("utf-8", { ignoreBOM: true }).decode(rest);
    case CODE_UNITS:
      return Array.from(new Uint16Array(rest.buffer), (it) => String.fromCharCode(it)).join("");
    case BYTES:
      return rest;
    case BUFFER:
      return rest.buffer;
    case NODE_BUFFER:
      return globalThis.Buffer?.from(rest.buffer) ?? rest;
    default:
      throw new BadAdapter("this is no save of a JavaScript game");
  }
}
