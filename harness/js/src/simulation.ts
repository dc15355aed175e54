// What `golden/main.ts` exports.

/** A game under the harness. It has either `step` or `next`. */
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
}

/** The guest's name for each, and the functions that make it. */
const ABILITIES = {
  save: ["save", "restore"],
  rollback: ["checkpoint", "rewind"],
  fast_forward: ["fastForward"],
  present: ["present"],
  invariants: ["invariants"],
  transmit: ["transmit"],
} as const;

export class BadAdapter extends Error {}

/** The simulations in a module's default export. */
export function simulationsOf(exported: unknown): Simulation[] {
  const all = Array.isArray(exported) ? exported : [exported];
  if (all.length === 0 || all.some((it) => Object(it) !== it)) {
    throw new BadAdapter("it must export a simulation, or a list of them, by default");
  }
  all.forEach(check);
  return all;
}

function check(simulation: Record<string, unknown>): void {
  const demand = (holds: boolean, what: string) => {
    if (!holds) throw new BadAdapter(`${simulation.name ?? "a simulation"}: ${what}`);
  };
  const has = (name: string) => simulation[name] !== undefined;
  demand(typeof simulation.name === "string", "`name` must be a string");
  for (const name of has("saveVersion") ? ["rules", "saveVersion"] : ["rules"]) {
    const value = simulation[name];
    demand(typeof value === "number" && value >>> 0 === value, `\`${name}\` must be a whole number`);
  }
  demand(has("step") !== has("next"), "it needs either `step` or `next`");
  const optional = ["step", "next", ...Object.values(ABILITIES).flat()];
  for (const name of ["start", "state", ...optional.filter(has)]) {
    demand(typeof simulation[name] === "function", `\`${name}\` must be a function`);
  }
  for (const names of Object.values(ABILITIES)) {
    demand(names.every(has) || !names.some(has), `\`${names.join("` and `")}\` come together`);
  }
  // A misspelled ability would go unchecked in silence.
  for (const key of Object.keys(simulation)) {
    const meant = optional.find((it) => it.toLowerCase() === key.replaceAll("_", "").toLowerCase());
    demand(meant === undefined || meant === key, `\`${key}\` is spelled \`${meant}\``);
  }
}

/** What the handshake says of a simulation. */
export function offer(simulation: Simulation): object {
  const abilities = Object.entries(ABILITIES).filter(([, names]) => simulation[names[0]] !== undefined);
  return {
    name: simulation.name,
    rules: simulation.rules,
    save_version: simulation.saveVersion,
    abilities: abilities.map(([name]) => name),
  };
}
