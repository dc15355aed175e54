// The guest, as WebAssembly. `driftless_guest.h` describes its functions.

import { Writer } from "./state/writer.ts";
import { read } from "./tape.ts";

export const OK = 0;
export const REFUSED = 1;
export const FAILED = 2;
export const WAITING = 3;

export interface Memory {
  memory: WebAssembly.Memory;
  driftless_room(length: number): number;
  driftless_hash(bytes: number, length: number): bigint;
}

export interface Exports extends Memory {
  driftless_open(): void;
  driftless_greet(tape: number, length: number): void;
  driftless_resume(): number;
  driftless_answer(bytes: number, length: number): void;
  driftless_is_listening(): number;
  driftless_vary(blame: number): number;
}

const encoder = new TextEncoder();

/** Passes values to and from either build of it. */
export class Tapes<Functions extends Memory> {
  /** Set once it has been instantiated, which takes functions that use this. */
  exports!: Functions;
  private view: DataView = new DataView(new ArrayBuffer(0));
  readonly states = new Writer((name) => this.hash(name));
  /** Apart from `states`, since a state's getter may cause a message. */
  private readonly messages = new Writer(() => [0, 0]);

  /** Valid until the guest is next called. */
  bytes(start: number, length: number): Uint8Array {
    return new Uint8Array(this.exports.memory.buffer, start >>> 0, length);
  }

  read(start: number): unknown {
    if (this.view.buffer !== this.exports.memory.buffer) this.view = new DataView(this.exports.memory.buffer);
    return read(this.view, start >>> 0);
  }

  /** Copies bytes to the guest, and says where they are until the next copy. */
  lend(bytes: Uint8Array): [start: number, length: number] {
    const start = this.exports.driftless_room(bytes.length);
    this.bytes(start, bytes.length).set(bytes);
    return [start, bytes.length];
  }

  private hash(name: string): [number, number] {
    // As JSON, so that halves of surrogate pairs stay apart.
    const hash = this.exports.driftless_hash(...this.lend(encoder.encode(JSON.stringify(name))));
    return [Number(hash & 0xffffffffn), Number((hash >> 32n) & 0xffffffffn)];
  }

  lendValue(message: object): [start: number, length: number] {
    return this.lend(this.messages.write(message, true));
  }
}

export class Guest extends Tapes<Exports> {
  greet(hello: object): void {
    this.exports.driftless_greet(...this.lendValue(hello));
  }

  answerBytes(bytes: Uint8Array): void {
    this.exports.driftless_answer(...this.lend(bytes));
  }

  answer(message: object): void {
    this.exports.driftless_answer(...this.lendValue(message));
  }

  answerState(state: unknown, isNamed: boolean): void {
    this.answerBytes(this.states.write(state, isNamed));
  }
}
