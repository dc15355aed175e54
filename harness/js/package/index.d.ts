/** A game under the harness, as `golden/main.ts` exports it. It has either `step` or `next`. */
export interface Simulation<Game = unknown, Setup = unknown, Input = unknown, Checkpoint = unknown> {
  /** What scenarios call it: letters, digits, `-` and `_`. */
  name: string;
  /** Raise it whenever the same inputs are meant to play otherwise. */
  rules: number;
  /** `setup` is undefined if the scenario has none. */
  start(seed: bigint, setup: Setup): Game | Promise<Game>;
  /** Plays one tick. An error whose `name` is `Refused` rejects the scenario. */
  step?(game: Game, inputs: Input[]): unknown;
  /** In place of `step`, for a game that is immutable. */
  next?(game: Game, inputs: Input[]): Game;
  /** All that must be the same on every machine. */
  state(game: Game): unknown;

  save?(game: Game): string | Uint8Array | ArrayBuffer;
  restore?(save: never): Game;
  /** Raise it when `restore` begins to refuse older saves. It is 1 by default. */
  saveVersion?: number;
  checkpoint?(game: Game): Checkpoint;
  /** Returns the game to go on with. */
  rewind?(game: Game, checkpoint: Checkpoint): Game;
  /** As so many steps without inputs. With `next`, it returns the next game. */
  fastForward?(game: Game, ticks: number): unknown;
  /** Does what drawing a frame does. */
  present?(game: Game): unknown;
  /** Throws if one is broken. */
  invariants?(game: Game): unknown;
  /** An input as the other players get it. */
  transmit?(input: Input): Input;
  /** For the search. Each is a JSON Schema, or a Standard JSON Schema such as Zod's. */
  schema?: { setup?: object; input?: object };
}

/** Records live play: the seed, the setup, the inputs, and what this machine computed from them. */
export declare class Recorder<Input = unknown> {
  private constructor();
  /** With a `save`, the session starts from that, as its tick 0. */
  static begin<Input>(
    simulation: Pick<Simulation<unknown, unknown, Input>, "name" | "rules">,
    start: { seed: bigint; setup?: unknown; save?: string | Uint8Array | ArrayBuffer },
  ): Promise<Recorder<Input>>;
  /** The inputs of the step that produces `tick`, from 1. Call it before the step, which may change them. */
  record(tick: number, inputs: readonly Input[]): void;
  /** Takes the digest of what `state` returns after `tick`, and now and then the whole state. */
  witness(tick: number, state: unknown): void;
  /** Always keeps the whole state. Call it when your netcode reports a desync. */
  witnessWhole(tick: number, state: unknown): void;
  /** For a game that rolls back: the ticks up to this one will not be recorded again. */
  confirm(tick: number): void;
  /** The whole session so far. Recording may go on. */
  toSession(): Uint8Array;
}

/** Why a session does not count. */
export declare class Refusal extends Error {}

/** A session that a player has uploaded. Nothing in it is trusted. */
export declare class Session {
  private constructor();
  /** Checks its frame and the limits, and plays nothing. */
  static open(upload: Uint8Array, limits: { ticks: number; bytes: number }): Promise<Session>;
  readonly seed: bigint;
  readonly ticks: number;
  /** False if its end is missing. */
  readonly isFinished: boolean;
  /** Replays it, and returns the game that results. Its own digests and states are never read. */
  validate<Game, Setup, Input>(
    simulation: Simulation<Game, Setup, Input>,
    allows: (seed: bigint, setup: Setup) => boolean,
  ): Promise<Game>;
  /** Plays on from a game that the server trusts, and ignores the session's own start. */
  validateFrom<Game, Setup, Input>(simulation: Simulation<Game, Setup, Input>, game: Game): Promise<Game>;
}
