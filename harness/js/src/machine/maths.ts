// The maths whose rounding the language leaves to each engine.

import { type Machine, wrap } from "./machine.ts";

const APPROXIMATED =
  "acos acosh asin asinh atan atanh atan2 cbrt cos cosh exp expm1 hypot log log1p log10 log2 pow sin sinh tan tanh";

const bits = new BigInt64Array(1);
const float = new Float64Array(bits.buffer);

/** Whether every engine gives this result. One that needs few bits is exact, as `Math.log2(8)` is. */
export function isAgreed(name: string, [x, y]: unknown[], result: number): boolean {
  if (!Number.isFinite(result) || Number.isSafeInteger(result) || Math.fround(result) === result) return true;
  // These are multiples of pi, which engines keep as constants.
  if (name === "atan2") return x === 0 || y === 0;
  if (name === "asin" || name === "acos") return x === 0 || x === 1 || x === -1;
  if (name === "hypot") return x === 0 || y === 0 ? result === Math.abs(Number(x) + Number(y)) : false;
  if (name !== "pow") return false;
  // Engines answer these with a multiplication or a square root.
  if (y === 1 || y === 2 || y === 0.5) return true;
  if (!Number.isInteger(x) || !Number.isInteger(y)) return false;
  if (x === 2) return true;
  return (
    Number(y) > 0 && Number.isInteger(result) && BigInt(Number(x)) ** BigInt(Number(y)) === BigInt(result)
  );
}

export function installMaths(machine: Machine): void {
  let moved = 0;
  machine.resets.push(() => {
    moved = 0;
  });
  const nudged = (shown: string, name: string, args: unknown[], result: number) => {
    const { nudgeUp, nudgeDown } = machine.plan;
    const limit = nudgeUp ?? nudgeDown ?? 0;
    if (moved >= limit || typeof result !== "number" || isAgreed(name, args, result)) return result;
    if (++moved === limit) machine.note(shown, true);
    float[0] = result;
    bits[0] += (nudgeUp !== undefined) === result > 0 ? 1n : -1n;
    return float[0];
  };
  for (const name of APPROXIMATED.split(" ")) {
    wrap(Math, name, (real, _, args) => nudged(`Math.${name}`, name, args, real(...args)));
  }
  // The probed bundle calls this in place of the operator.
  Reflect.set(globalThis, Symbol.for("driftless.pow"), (x: number, y: number) =>
    nudged("**", "pow", [x, y], x ** y),
  );
}
