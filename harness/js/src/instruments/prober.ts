// What the gate's probes call. Each says once that it was passed, and one may spoil what passes through it.

import { compared } from "./operators.ts";

export class Prober {
  /** What a module computes as it loads is a table, which no case vouches for as a whole. */
  isLoaded = false;
  private readonly passed = new Set<number>();
  private readonly print: (text: string) => void;
  private readonly perturbed: number;

  constructor(print: (text: string) => void, perturbed: number) {
    this.print = print;
    this.perturbed = perturbed;
  }

  /** Whether it is to perturb the game. */
  pass(probe: number): boolean {
    if (this.isLoaded && !this.passed.has(probe)) {
      this.passed.add(probe);
      this.print(`\ndriftless-probe ${probe}\n`);
    }
    return this.isLoaded && probe === this.perturbed;
  }

  skip(probe: number): boolean {
    return this.pass(probe);
  }

  test(first: number, value: unknown): unknown {
    this.pass(value ? first : first + 1);
    return value;
  }

  isGiven(first: number, value: unknown): unknown {
    this.test(first, value !== undefined && value !== null);
    return value;
  }

  compare(operator: string, first: number, left: number, right: number): unknown {
    if (left === right) this.pass(first + 2);
    return this.test(first, compared(operator, left, right));
  }

  flip(probe: number, value: unknown): unknown {
    return this.pass(probe) ? !value : value;
  }

  /** For a loop: the empty string is false, and has neither keys nor elements. */
  none(probe: number, value: unknown): unknown {
    return this.pass(probe) ? "" : value;
  }

  value(probe: number, value: unknown): unknown {
    return this.pass(probe) ? spoilt(value, 2) : value;
  }
}

function spoilt(value: unknown, depth: number): unknown {
  if (typeof value === "number")
    return value === 0 ? 1 : value - Math.sign(value) * (1 + Math.floor(Math.abs(value) / 2));
  if (typeof value === "bigint") return value + 1n;
  if (typeof value === "boolean") return !value;
  if (typeof value === "string") return `${value}?`;
  if (typeof value !== "object" || value === null || depth === 0) return value;
  if (Array.isArray(value)) return value.map((it) => spoilt(it, depth - 1)).reverse();
  if (value instanceof Map || value instanceof Set) return value instanceof Map ? new Map() : new Set();
  if (ArrayBuffer.isView(value))
    return (value as Float64Array).map?.((it) => spoilt(it, 0) as number) ?? value;
  const fields = Object.entries(value).map(([name, it]) => [name, spoilt(it, depth - 1)]);
  return Object.assign(Object.create(Object.getPrototypeOf(value)), Object.fromEntries(fields));
}
