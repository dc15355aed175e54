// An adapter's life: it reads its requests, loads the game, and answers them.

import { Engine } from "./engine.ts";
import { type Exports, Guest, WAITING } from "./guest.ts";
import { Counter } from "./instruments/counter.ts";
import { type Asked, Journal } from "./instruments/journal.ts";
import { Prober } from "./instruments/prober.ts";
import { installClock } from "./machine/clock.ts";
import { installEntropy } from "./machine/entropy.ts";
import { installLocale } from "./machine/locale.ts";
import { Machine, type Plan } from "./machine/machine.ts";
import { installMaths } from "./machine/maths.ts";
import { installSorting } from "./machine/sorting.ts";
import { describe, type Locate, placesOf } from "./places.ts";
import { samples } from "./schema.ts";
import { BadAdapter, offer, simulationsOf } from "./simulation.ts";

/** What the build has written down about itself. */
export interface Build {
  target: string;
  /** The adapter's file, for messages. */
  entry: string;
  /** A listed one is for the gate, which adds its probes later. */
  variant: "plain" | "counted" | "journaled" | "listed";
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
  /** For the gate's probes, which only `host` has: where they report, and the one that perturbs the game. */
  print?(text: string): void;
  perturbed?: number;
  write(bytes: Uint8Array): void;
  /** Resolves once the runtime has run its microtasks, and reported unhandled rejections. */
  turn(): Promise<void>;
  /** Runs the microtasks now, where the runtime can. */
  drain?(): void;
  onStray(listener: (thrown: unknown, isRejection: boolean) => void): void;
  /** With a message, it has failed. */
  end(message?: string): void;
}

export async function play(host: Host): Promise<void> {
  const guest = new Guest();
  const instrument = instrumentFor(host);
  const engine = new Engine(guest, host.locate, host.build.mayDefer);
  const machine = new Machine(guest, host.locate);
  guest.exports = await instantiate(host, guest, functions(host, guest, engine, machine, instrument));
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
  if (instrument instanceof Prober) instrument.isLoaded = true;
  const simulations = engine.simulations.map(offer);
  guest.greet({ target: host.build.target, compiler: host.runtime, capabilities, simulations });
  // Microtasks cannot be drained from inside one, which is where this function goes on.
  const { driftless_resume: resume } = guest.exports;
  let status =
    instrument instanceof Counter ? await new Promise((done) => setTimeout(() => done(resume()))) : resume();
  for (; status === WAITING; status = resume()) {
    machine.onTurn();
    await engine.settle(host.turn);
  }
  host.end();
}

type Instrument = Counter | Journal | Prober | undefined;

/** The game's bundle asks for it as it loads. */
function instrumentFor({ build, print, perturbed }: Host): Instrument {
  const makers = {
    plain: () => undefined,
    counted: () => new Counter(),
    journaled: () => new Journal(),
    listed: () => new Prober(print ?? (() => {}), perturbed ?? Number.NaN),
  };
  const instrument = makers[build.variant]();
  const prepare = (...facts: [never, never]) =>
    instrument instanceof Prober ? instrument : instrument?.prepare(...facts);
  Reflect.set(globalThis, Symbol.for("driftless.instrument"), prepare);
  return instrument;
}

/** All that the guest imports from the engine. */
function functions(host: Host, guest: Guest, engine: Engine, machine: Machine, instrument: Instrument) {
  const journal = instrument instanceof Journal ? instrument : undefined;
  const ofGames: Record<string, (...all: never[]) => unknown> = engine.functions();
  for (const [name, call] of Object.entries(ofGames)) {
    if (instrument === undefined || instrument instanceof Prober) break;
    ofGames[name] = (...all) => {
      instrument.enter(name, all[0], all[1]);
      return call(...all);
    };
  }
  return {
    ...ofGames,
    ...counting(host, guest, engine, instrument instanceof Counter ? instrument : new Counter()),
    begin_run(tape: number) {
      const plan = guest.read(tape) as Plan & { journal?: Asked };
      machine.begin(plan);
      journal?.begin(plan.journal);
    },
    end_run: () => guest.answer({ ...machine.report(), journal: journal?.report() }),
    invent(index: number, isInput: number, seed: bigint, count: number) {
      const schema = engine.simulations[index].schema?.[isInput ? "input" : "setup"];
      guest.answer(samples(schema, Number(BigInt.asIntN(32, seed)), count));
    },
    describe: () => guest.answer(machine.describeChoice()),
    abort: (text: number, length: number) =>
      host.end(`driftless: ${new TextDecoder().decode(guest.bytes(text, length))}`),
  };
}

/** What the guest's `counters.rs` calls. */
function counting(host: Host, guest: Guest, engine: Engine, counter: Counter) {
  const answer = ({ buffer }: Float64Array) => guest.answerBytes(new Uint8Array(buffer));
  return {
    explore() {
      counter.isExploring = true;
      engine.hurry(host.drain ?? (() => {}));
    },
    regions: () => counter.counts.length,
    blocks: () => counter.blocks,
    count: (region: number) => counter.counts[region],
    listen: (attempt: number) => counter.listen(attempt),
    take_counts: () => answer(counter.takeCounts()),
    take_compares: (areLatest: number) => answer(areLatest ? counter.takeLatest() : counter.takeCloser()),
  };
}

async function instantiate(host: Host, guest: Guest, functions: object): Promise<Exports> {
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
