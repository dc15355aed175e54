// The engine's side of the guest's interface: it calls the simulations, and catches what they throw.

import { FAILED, type Guest, OK, REFUSED, WAITING } from "./guest.ts";
import { describe, type Locate, placesOf } from "./places.ts";
import { decodeSave, encodeSave } from "./saves.ts";
import { BadAdapter, type Simulation } from "./simulation.ts";
import { Unshowable } from "./state/writer.ts";

interface Failure {
  thrown: unknown;
  /** What goes before it in the message. */
  how: string;
}

/** A start or a step whose effects may not all have happened yet. */
interface Wait {
  promise?: Promise<void>;
  failure?: Failure;
  /** How many turns the runtime had had when it began. */
  since: number;
}

interface Running {
  simulation: Required<Simulation>;
  game: unknown;
  wait?: Wait;
  checkpoint?: unknown;
  received?: unknown[];
}

const THREW = "it threw ";

function isPromise(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === "function";
}

/** What a function has returned, which cannot be waited for. */
function atOnce<T>(name: string, result: T): T {
  if (isPromise(result)) throw new BadAdapter(`\`${name}\` must not be async`);
  return result;
}

function asGame(name: string, result: unknown): unknown {
  if (result === undefined) throw new BadAdapter(`\`${name}\` must return the game`);
  return result;
}

export class Engine {
  simulations: Simulation[] = [];
  private readonly games = new Map<number, Running>();
  private turns = 0;
  /** What was thrown where no call of ours could catch it. */
  private stray: Failure | undefined = undefined;
  private readonly guest: Guest;
  private readonly locate: Locate;
  private mayDefer: boolean;
  private drain: (() => void) | undefined = undefined;

  /** If the game may leave work for later, the runtime gets a turn after every tick. */
  constructor(guest: Guest, locate: Locate, mayDefer: boolean) {
    this.guest = guest;
    this.locate = locate;
    this.mayDefer = mayDefer;
  }

  /** For the explorer, which gives the runtime no turns: a promise must settle by microtasks alone. */
  hurry(drain: () => void): void {
    this.drain = drain;
    this.mayDefer = false;
  }

  noteStray(thrown: unknown, isRejection: boolean): void {
    this.stray ??= { thrown, how: isRejection ? "a promise was rejected with " : THREW };
  }

  /** Waits for every game's promise, and then for `turn`. */
  async settle(turn: () => Promise<void>): Promise<void> {
    for (const { wait } of this.games.values()) if (wait?.promise) await wait.promise;
    await turn();
    this.turns++;
  }

  private fail({ thrown, how }: Failure, mayRefuse: boolean): number {
    const { name, message } = Object(thrown);
    if (name === "Refused" && mayRefuse) {
      this.guest.answer({ message: String(message ?? "") });
      return REFUSED;
    }
    if (thrown instanceof Unshowable) this.guest.answer({ message: `the state cannot be shown: ${message}` });
    else if (thrown instanceof BadAdapter) this.guest.answer({ message });
    else this.guest.answer({ message: how + describe(thrown), place: placesOf(thrown, this.locate)[0] });
    return FAILED;
  }

  /** A function for the guest, which gets the game in place of its number. */
  private guarded<Rest extends unknown[]>(
    call: (running: Running, ...rest: Rest) => unknown,
    how = THREW,
  ): (game: number, ...rest: Rest) => number {
    return (game, ...rest) => {
      try {
        return call(this.games.get(game) as Running, ...rest) === WAITING ? WAITING : OK;
      } catch (thrown) {
        return this.fail({ thrown, how }, true);
      }
    };
  }

  /** Takes what a start or a step has returned. `source` names the function if that is the game. */
  private advanced(running: Running, result: unknown, source?: string): number {
    const take = (value: unknown) => {
      if (source) running.game = asGame(source, value);
    };
    const wait: Wait = { since: this.turns };
    running.wait = wait;
    if (!isPromise(result)) {
      take(result);
      return this.mayDefer ? WAITING : OK;
    }
    let isSettled = false;
    wait.promise = Promise.resolve(result)
      .then((value) => (running.wait === wait ? take(value) : undefined))
      .catch((thrown) => {
        wait.failure = { thrown, how: "a promise was rejected with " };
      })
      .then(() => {
        isSettled = true;
      });
    this.drain?.();
    if (wait.failure) throw wait.failure.thrown;
    return isSettled ? OK : WAITING;
  }

  private poll(game: number): number {
    const { wait } = this.games.get(game) as Running;
    if (wait === undefined || wait.since === this.turns) return WAITING;
    if (wait.failure) return this.fail(wait.failure, true);
    const stray = game === 0 ? this.stray : undefined;
    if (stray === undefined) return OK;
    this.stray = undefined;
    return this.fail(stray, false);
  }

  private add(game: number, index: number): void {
    const simulation = this.simulations[index] as Required<Simulation>;
    if (!this.games.has(game)) this.games.set(game, { simulation, game: undefined });
  }

  /** By their names in the header, without `driftless_engine_`. */
  functions() {
    const guest = this.guest;
    const start = this.guarded((it, seed: bigint, setup: number) =>
      this.advanced(
        it,
        it.simulation.start(BigInt.asUintN(64, seed), guest.read(setup) ?? undefined),
        "start",
      ),
    );
    const restore = this.guarded((it, save: number, length: number) => {
      const restored = it.simulation.restore(decodeSave(guest.bytes(save, length)) as never);
      it.game = asGame("restore", atOnce("restore", restored));
    });
    return {
      start: (game: number, index: number, seed: bigint, setup: number) => {
        this.add(game, index);
        return start(game, seed, setup);
      },
      restore: (game: number, index: number, save: number, length: number) => {
        this.add(game, index);
        return restore(game, save, length);
      },
      step: this.guarded((it, tape: number, length: number) => {
        // Read anew for each step, since a game may change its inputs or keep them.
        const inputs = (length === 0 ? it.received : guest.read(tape)) as unknown[];
        if (it.simulation.next) return this.advanced(it, it.simulation.next(it.game, inputs), "next");
        return this.advanced(it, it.simulation.step(it.game, inputs));
      }),
      transmit: this.guarded((it, tape: number) => {
        const inputs = guest.read(tape) as unknown[];
        it.received = inputs.map((input) => atOnce("transmit", it.simulation.transmit(input)));
      }),
      poll: (game: number) => this.poll(game),
      state: this.guarded((it, isNamed: number) => {
        const state = atOnce("state", it.simulation.state(it.game));
        // Every run would agree on it.
        if (state === undefined) throw new BadAdapter("`state` must return the state, and not undefined");
        guest.answerState(state, isNamed !== 0);
      }),
      save: this.guarded((it) => guest.answerBytes(encodeSave(it.simulation.save(it.game)))),
      checkpoint: this.guarded((it) => {
        it.checkpoint = atOnce("checkpoint", it.simulation.checkpoint(it.game));
      }),
      rewind: this.guarded((it) => {
        it.game = asGame("rewind", atOnce("rewind", it.simulation.rewind(it.game, it.checkpoint)));
        it.checkpoint = it.wait = undefined;
      }),
      fast_forward: this.guarded((it, ticks: number) => {
        const result = it.simulation.fastForward(it.game, ticks);
        const isNext = "next" in it.simulation && result !== undefined;
        return this.advanced(it, result, isNext ? "fastForward" : undefined);
      }),
      present: this.guarded((it) => void atOnce("present", it.simulation.present(it.game))),
      invariants: this.guarded((it) => void atOnce("invariants", it.simulation.invariants(it.game)), ""),
      drop: (game: number) => void this.games.delete(game),
    };
  }
}
