// What a counted build calls, and what the guest's explorer reads of it.

import { compared } from "./operators.ts";

const DEAF = -1;
/** A call of the explorer's that enters so many functions and loops is taken for an endless one. */
const MAX_BLOCKS_OF_A_CALL = 50_000_000;
const LATEST = 8;

export class Counter {
  counts = new Uint32Array(0);
  /** How many functions and turns of loops have begun. */
  blocks = 0;
  isExploring = false;
  private limit = Number.POSITIVE_INFINITY;
  private attempt = DEAF;
  /** Three slots for each comparison: less, equal and greater. Each has the least distance so far. */
  private distances = new Float64Array(0);
  private readonly closer = new Map<number, [attempt: number, slot: number, left: number, right: number]>();
  private readonly latest = new Float64Array(4 * LATEST);
  private comparisons = 0;

  prepare(regions: number, comparisons: number): this {
    this.counts = new Uint32Array(regions);
    this.distances = new Float64Array(3 * comparisons).fill(Number.POSITIVE_INFINITY);
    return this;
  }

  /** Before each call of the engine's interface. */
  enter(): void {
    if (this.isExploring) this.limit = this.blocks + MAX_BLOCKS_OF_A_CALL;
  }

  spend(): void {
    if (++this.blocks > this.limit) throw new RangeError("it seems not to end");
  }

  compare(operator: string, number: number, left: number, right: number): boolean {
    if (this.attempt !== DEAF && typeof left === "number" && typeof right === "number") {
      const distance = Math.abs(left - right);
      const slot = 3 * number + (left < right ? 0 : left === right ? 1 : 2);
      const at = 4 * (this.comparisons++ % LATEST);
      this.latest[at + 2] = left;
      this.latest[at + 3] = right;
      // A float can come closer for ever, by steps that lead nowhere.
      if (distance < this.distances[slot] && Math.ceil(distance) < Math.ceil(this.distances[slot])) {
        this.distances[slot] = distance;
        this.closer.set(slot, [this.attempt, slot, left, right]);
      }
    }
    return compared(operator, left, right);
  }

  listen(attempt: number): void {
    this.attempt = attempt;
  }

  /** Each region that has run since the last call, and how often. */
  takeCounts(): Float64Array {
    const hits = [];
    for (let region = 0; region < this.counts.length; region++) {
      if (this.counts[region] !== 0) hits.push(region, this.counts[region]);
    }
    this.counts.fill(0);
    return Float64Array.from(hits);
  }

  takeCloser(): Float64Array {
    const all = Float64Array.from([...this.closer.values()].flat());
    this.closer.clear();
    return all;
  }

  takeLatest(): Float64Array {
    return this.latest;
  }
}
