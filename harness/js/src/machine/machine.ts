// What the shim does for a native engine: seeing and varying what a game uses of its machine. The files
// beside this one each stand in for one part of the runtime, only in the runs that ask for that.

import type { Guest } from "../guest.ts";
import { isDependency, type Locate, placesOf } from "../places.ts";

/** What one run varies. The guest's `machine.rs` writes it. */
export interface Plan {
  /** So many inexact results are moved. */
  nudgeUp?: number;
  nudgeDown?: number;
  pinClock?: boolean;
  pinEntropy?: boolean;
  strideNanoseconds?: number;
  dateSeconds?: number;
  listing?: "descending" | "ascending" | "shuffled";
  /** Only so many readings of the clock and listings are varied. */
  limit?: number;
  /** The number of this try of the self-check `varied`. */
  variation?: number;
  notesCalls?: boolean;
  /** The files and the variables whose reads are noted. */
  watched?: string[];
}

/** A change that the language allows an engine to make. */
export interface Choice {
  blame: typeof ORDERING | typeof ENVIRONMENT;
  what: string;
  help: string;
}

export const ORDERING = 0;
export const ENVIRONMENT = 3;

// biome-ignore lint/suspicious/noExplicitAny: it stands for functions of every type.
type Any = any;

/** Puts `wrapper` in front of a function, if the runtime has that. Its name and properties stay. */
export function wrap(
  owner: Any,
  name: string,
  wrapper: (real: Any, self: Any, args: Any[]) => unknown,
): void {
  if (typeof owner?.[name] === "function") owner[name] = new Proxy(owner[name], { apply: wrapper });
}

export class Machine {
  plan: Plan = {};
  uses = noUses();
  /** Called as each run begins. */
  readonly resets: (() => void)[] = [];
  onTurn = () => {};
  private varied = 0;
  private choice: Choice | undefined = undefined;
  /** For each callee, the call that is likeliest to matter. */
  private readonly calls = new Map<string, { stack: Error; isFinal: boolean }>();
  private readonly guest: Guest;
  private readonly locate: Locate;

  constructor(guest: Guest, locate: Locate) {
    this.guest = guest;
    this.locate = locate;
  }

  begin(plan: Plan): void {
    this.plan = plan;
    this.uses = noUses();
    this.varied = 0;
    this.calls.clear();
    for (const reset of this.resets) reset();
  }

  /** Notes the call that is being made. The first in the finding's tick counts, or else the latest. */
  note(callee: string, isFinal?: boolean): void {
    if (this.plan.notesCalls && !this.calls.get(callee)?.isFinal) {
      isFinal ??= this.guest.exports.driftless_is_listening() !== 0;
      this.calls.set(callee, { stack: new Error(), isFinal });
    }
  }

  /** Notes a use of one of these files or variables, if the CLI has changed it. */
  noteWatched(...names: string[]): void {
    if (this.plan.watched?.some((it) => names.includes(it))) this.note("file");
  }

  /** Whether the plan's limit lets one more use be varied. The last one is noted. */
  mayVary(callee: string): boolean {
    if (++this.varied === this.plan.limit) this.note(callee, true);
    return this.varied <= (this.plan.limit ?? Number.POSITIVE_INFINITY);
  }

  /** Whether to make this change, in the self-check `varied`. */
  chooses(choice: Choice): boolean {
    this.choice = choice;
    return this.guest.exports.driftless_vary(choice.blame) !== 0;
  }

  describeChoice(): object {
    const { what, help } = this.choice as Choice;
    this.note("file", true);
    const inside = placesOf(new Error(), this.locate).find(isDependency);
    return { what: inside ? `${what}, in ${inside.file}:${inside.line}` : what, help };
  }

  report(): object {
    const { read, variables, ...flags } = this.uses;
    const calls = Array.from(this.calls, ([callee, it]) => ({
      callee,
      frames: placesOf(it.stack, this.locate),
    }));
    return { ...flags, read: [...read], variables: [...variables], calls };
  }
}

function noUses() {
  return { clock: false, date: false, listing: false, read: new Set<string>(), variables: new Set<string>() };
}
