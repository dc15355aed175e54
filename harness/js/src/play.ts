// An adapter's life: it reads its requests, loads the game, and answers them.

import { Engine } from "./engine.ts";
import { type Exports, Guest, WAITING } from "./guest.ts";
import { installClock } from "./machine/clock.ts";
import { installEntropy } from "./machine/entropy.ts";
import { installLocale } from "./machine/locale.ts";
import { Machine, type Plan } from "./machine/machine.ts";
import { installMaths } from "./machine/maths.ts";
import { installSorting } from "./machine/sorting.ts";
import { describe, type Locate, placesOf } from "./places.ts";
import { BadAdapter, offer, simulationsOf } from "./simulation.ts";

/** What the build has written down about itself. */
export interface Build {
  target: string;
  /** The adapter's file, for messages. */
  entry: string;
  /** Whether the game's code has any way to leave work for later. */
  mayDefer: boolean;
}

/** What differs between runtimes. */
export interface Host {
  build: Build;
  /** The runtime and its version, as it knows them itself. */
  runtime: string;
  requests: Uint8Array;
  wasm: BufferSource;
  /** The URL of the game's bundle. */
  game: string;
  /** The URL of the workspace's root. */
  root: string;
  /** Whether this run sees and varies what the game uses of its machine. */
  isProbed: boolean;
  /** Adds files and variables to those, where the runtime has them. */
  installSystem?(machine: Machine): void;
  locate: Locate;
  write(bytes: Uint8Array): void;
  /** Resolves once the runtime has run its microtasks, and reported unhandled rejections. */
  turn(): Promise<void>;
  onStray(listener: (thrown: unknown, isRejection: boolean) => void): void;
  /** With a message, it has failed. */
  end(message?: string): void;
}

export async function play(host: Host): Promise<void> {
  const guest = new Guest();
  const engine = new Engine(guest, host.locate, host.build.mayDefer);
  const machine = new Machine(guest, host.locate);
  guest.exports = await instantiate(host, guest, engine, machine);
  Error.stackTraceLimit = 50;
  host.onStray((thrown, isRejection) => engine.noteStray(thrown, isRejection));
  Reflect.set(globalThis, Symbol.for("driftless.root"), host.root);

  const capabilities = ["runtime"];
  if (host.isProbed) {
    for (const install of [installClock, installEntropy, installLocale, installMaths, installSorting]) {
      install(machine);
    }
    host.installSystem?.(machine);
    capabilities.push("shim", ...(host.installSystem ? ["interposes"] : []));
  }
  guest.exports.driftless_open();
  try {
    engine.simulations = simulationsOf((await import(host.game)).default);
  } catch (thrown) {
    const [place] = placesOf(thrown, host.locate);
    const what = thrown instanceof BadAdapter ? thrown.message : `loading it threw ${describe(thrown)}`;
    return host.end(`${place ? `${place.file}:${place.line}` : host.build.entry}: ${what}`);
  }
  const simulations = engine.simulations.map(offer);
  guest.greet({ target: host.build.target, compiler: host.runtime, capabilities, simulations });
  while (guest.exports.driftless_resume() === WAITING) {
    machine.onTurn();
    await engine.settle(host.turn);
  }
  host.end();
}

async function instantiate(host: Host, guest: Guest, engine: Engine, machine: Machine): Promise<Exports> {
  const functions = {
    ...engine.functions(),
    begin_run: (plan: number) => machine.begin(guest.read(plan) as Plan),
    end_run: () => guest.answer(machine.report()),
    describe: () => guest.answer(machine.describeChoice()),
    abort: (text: number, length: number) =>
      host.end(`driftless: ${new TextDecoder().decode(guest.bytes(text, length))}`),
  };
  let unread = host.requests;
  const { instance } = await WebAssembly.instantiate(host.wasm, {
    engine: Object.fromEntries(
      Object.entries(functions).map(([name, it]) => [`driftless_engine_${name}`, it]),
    ),
    "./driftless.mjs": {
      driftless_read(into: number, room: number) {
        const bytes = unread.subarray(0, room);
        unread = unread.subarray(room);
        guest.bytes(into, bytes.length).set(bytes);
        return bytes.length;
      },
      driftless_write: (bytes: number, count: number) => host.write(guest.bytes(bytes, count)),
      // Bound now, before the clock may be varied.
      driftless_now: performance.now.bind(performance),
    },
  });
  return instance.exports as unknown as Exports;
}
