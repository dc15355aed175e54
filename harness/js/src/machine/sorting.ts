// Sorting as another engine would. With a consistent comparator, every stable sort gives one order.

import { type Choice, type Machine, ORDERING, wrap } from "./machine.ts";

const OTHER_ALGORITHM: Choice = {
  blame: ORDERING,
  what: "a sort compares other pairs, as another engine's does",
  help:
    "a comparator must return a number, 0 for a tie and the other sign for swapped arguments, " +
    "and must change nothing; to shuffle, swap elements in a loop",
};

function mergeSort<T>(items: T[], belongsAfter: (earlier: T, later: T) => boolean): T[] {
  if (items.length < 2) return items;
  const half = items.length >> 1;
  const [left, right] = [items.slice(0, half), items.slice(half)].map((it) => mergeSort(it, belongsAfter));
  const merged = [];
  let [l, r] = [0, 0];
  while (l < left.length && r < right.length)
    merged.push(belongsAfter(left[l], right[r]) ? right[r++] : left[l++]);
  return merged.concat(left.slice(l), right.slice(r));
}

export function installSorting(machine: Machine): void {
  for (const name of ["sort", "toSorted"]) {
    wrap(Array.prototype, name, (real, self, [compare]) => {
      const isPlain = typeof compare === "function" && Array.isArray(self) && !self.includes(undefined);
      if (!isPlain || self.length < 2 || !machine.chooses(OTHER_ALGORITHM)) return real.call(self, compare);
      // Engines also differ in which of a pair they pass first.
      const isInOrder = (machine.plan.variation ?? 0) % 2 === 0;
      const sorted = mergeSort([...self], (a, b) => (isInOrder ? compare(a, b) > 0 : compare(b, a) < 0));
      return name === "sort" ? Object.assign(self, sorted) : sorted;
    });
  }
}
