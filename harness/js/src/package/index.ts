// The recorder and the validator. The guest's `sessions.rs` does the work, as WebAssembly.

import wasm from "driftless:sessions";
import type * as declared from "../../package/index.d.ts";
import { type Memory, Tapes } from "../guest.ts";
import { encodeSave } from "../saves.ts";

interface Exports extends Memory {
  driftless_begin(tape: number, length: number, seed: bigint): number;
  driftless_stream(save: number, length: number): number;
  driftless_record(tape: number, length: number, tick: number): number;
  driftless_witness(tape: number, length: number, tick: number, isWhole: boolean): number;
  driftless_confirm(tick: number): number;
  driftless_session(): number;
  driftless_upload(bytes: number, length: number, ticks: number): number;
  driftless_require(tape: number, length: number, isFromSeed: boolean): number;
  driftless_inputs(): number;
}

export class Refusal extends Error implements declared.Refusal {
  override name = "Refusal";
}

let compiled: Promise<WebAssembly.Module> | undefined;

/** One for each recorder and session, so that the garbage collector frees its memory. */
class Library extends Tapes<Exports> {
  /** What the current call is given back: a value or bytes, at any number of times. */
  onReply: (start: number, length: number) => void = () => {};
  /** The state that is being witnessed. */
  state: unknown;
  private failure = "";

  static async create(): Promise<Library> {
    compiled ??= WebAssembly.compile(wasm);
    const library = new Library();
    const instance = await WebAssembly.instantiate(await compiled, {
      sessions: {
        reply: (start: number, length: number) => library.onReply(start, length),
        whole_state: () => library.lend(library.states.write(library.state, true))[1],
        fail(start: number, length: number) {
          library.failure = new TextDecoder().decode(library.bytes(start, length));
        },
      },
    });
    library.exports = instance.exports as unknown as Exports;
    return library;
  }

  check(status: number, Failure: new (message: string) => Error = Error): void {
    if (status !== 0) throw new Failure(this.failure);
  }
}

/** What a session cannot hold exactly would be replayed as something else. */
function requireJson(value: unknown, path: string): void {
  const isPlain =
    typeof value === "object" &&
    value !== null &&
    [Object.prototype, null].includes(Object.getPrototypeOf(value));
  if (Array.isArray(value))
    for (const [index, item] of value.entries()) requireJson(item, `${path}[${index}]`);
  else if (isPlain)
    for (const [name, item] of Object.entries(value)) requireJson(item ?? null, `${path}.${name}`);
  else if (
    typeof value === "string"
      ? /\p{Surrogate}/u.test(value)
      : !(Number.isFinite(value) || value === null || typeof value === "boolean")
  ) {
    throw new TypeError(
      `cannot record ${path}: JSON cannot hold ${typeof value === "object" ? "such an object" : String(value)}`,
    );
  }
}

function requireCount(value: number, name: string): number {
  if (!Number.isSafeInteger(value) || value < 0)
    throw new RangeError(`${name} must be a whole number, and not ${value}`);
  return value;
}

/** Which engine this is, for `desync`. */
function runtime(): { target: string; compiler: string } {
  const { bun, node } = globalThis.process?.versions ?? {};
  const [, browser, version] =
    /(Firefox|Chrome|Version)\/(\d+)/.exec(globalThis.navigator?.userAgent ?? "") ?? [];
  const names: Record<string, string> = { Firefox: "firefox", Chrome: "chromium", Version: "safari" };
  const target = names[browser] ?? (bun ? "bun" : node ? "node" : "an unknown runtime");
  return { target, compiler: `version ${version ?? bun ?? node ?? "unknown"}` };
}

export class Recorder<Input> implements Pick<declared.Recorder<Input>, keyof declared.Recorder> {
  private readonly library: Library;

  private constructor(library: Library) {
    this.library = library;
  }

  static begin: typeof declared.Recorder.begin = async ({ name, rules }, { seed, setup, save }) => {
    if (BigInt.asUintN(64, seed) !== seed) throw new RangeError("a seed is from 0 up to 2 ** 64");
    requireJson(setup ?? null, "setup");
    const library = await Library.create();
    const header = { name, rules: requireCount(rules, "`rules`"), setup, ...runtime() };
    library.check(library.exports.driftless_begin(...library.lendValue(header), seed));
    library.check(
      library.exports.driftless_stream(
        ...library.lend(save === undefined ? new Uint8Array() : encodeSave(save)),
      ),
    );
    return new Recorder(library);
  };

  record(tick: number, inputs: readonly Input[]): void {
    const { library } = this;
    requireJson([...inputs], "inputs");
    library.check(
      library.exports.driftless_record(...library.lendValue([...inputs]), requireCount(tick, "a tick")),
    );
  }

  witness(tick: number, state: unknown, isWhole = false): void {
    const { library } = this;
    library.state = state;
    const tape = library.lend(library.states.write(state, false));
    library.check(library.exports.driftless_witness(...tape, requireCount(tick, "a tick"), isWhole));
  }

  witnessWhole(tick: number, state: unknown): void {
    this.witness(tick, state, true);
  }

  confirm(tick: number): void {
    this.library.check(this.library.exports.driftless_confirm(requireCount(tick, "a tick")));
  }

  toSession(): Uint8Array {
    const { library } = this;
    let session = new Uint8Array();
    library.onReply = (start, length) => {
      session = library.bytes(start, length).slice();
    };
    library.check(library.exports.driftless_session());
    return session;
  }
}

interface Header {
  seed: string;
  setup: unknown;
  ticks: number;
  isFinished: boolean;
}

export class Session implements Pick<declared.Session, keyof declared.Session> {
  readonly seed: bigint;
  readonly ticks: number;
  readonly isFinished: boolean;
  private readonly setup: unknown;
  private readonly library: Library;

  private constructor(library: Library, header: Header) {
    this.library = library;
    this.seed = BigInt(header.seed);
    this.setup = header.setup ?? undefined;
    this.ticks = header.ticks;
    this.isFinished = header.isFinished;
  }

  static open: typeof declared.Session.open = async (upload, { ticks, bytes }) => {
    if (upload.length > requireCount(bytes, "`bytes`"))
      throw new Refusal(`the session is larger than the limit of ${bytes} bytes`);
    const library = await Library.create();
    let header: unknown;
    library.onReply = (start) => {
      header = library.read(start);
    };
    library.check(
      library.exports.driftless_upload(...library.lend(upload), requireCount(ticks, "`ticks`")),
      Refusal,
    );
    return new Session(library, header as Header);
  };

  async validate<Game, Setup, Input>(
    simulation: declared.Simulation<Game, Setup, Input>,
    allows: (seed: bigint, setup: Setup) => boolean,
  ): Promise<Game> {
    this.requireRules(simulation, true);
    const setup = structuredClone(this.setup) as Setup;
    if (allows(this.seed, setup) !== true) throw new Refusal("the session's seed or setup is not allowed");
    const start = async () => simulation.start(this.seed, setup);
    return this.validateFrom(simulation, await start().catch((cause) => Promise.reject(rejected(0, cause))));
  }

  async validateFrom<Game, Setup, Input>(
    simulation: declared.Simulation<Game, Setup, Input>,
    first: Game,
  ): Promise<Game> {
    const { library } = this;
    this.requireRules(simulation, false);
    let [game, played] = [first, 0];
    const step = (inputs: Input[]) => {
      const result = simulation.next ? simulation.next(game, inputs) : simulation.step?.(game, inputs);
      if (result instanceof Promise) throw new TypeError("a step that is async cannot be validated");
      if (simulation.next) game = result as Game;
    };
    const playTo = (last: number, inputs: Input[]) => {
      try {
        while (played < last) step(++played === last ? inputs : []);
      } catch (cause) {
        throw rejected(played, cause);
      }
    };
    library.onReply = (start) => playTo(...(library.read(start) as [number, Input[]]));
    library.check(library.exports.driftless_inputs(), Refusal);
    playTo(this.ticks, []);
    return game;
  }

  private requireRules({ name, rules }: { name: string; rules: number }, isFromSeed: boolean): void {
    const { library } = this;
    library.check(
      library.exports.driftless_require(...library.lendValue({ name, rules }), isFromSeed),
      Refusal,
    );
  }
}

/** Nothing checks the type of an upload's inputs, so any exception may be the player's doing. */
function rejected(tick: number, cause: unknown): Refusal {
  return new Refusal(`the simulation rejects tick ${tick}: ${Object(cause).message ?? cause}`, { cause });
}
