// What `golden/main.ts` exports.

import type { Simulation } from "../package/index.d.ts";

export type { Simulation };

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
