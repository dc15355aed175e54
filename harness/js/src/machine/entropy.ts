// `Math.random` and `crypto`.

import { type Choice, ENVIRONMENT, type Machine, wrap } from "./machine.ts";

const EXTREME: Choice = {
  blame: ENVIRONMENT,
  what: "`Math.random` gives an unlikely number",
  help: "`Math.random` cannot be seeded; draw from a generator that the game seeds and keeps",
};

/** Numbers from 0 up to 1, which are the same in every process. */
export function generator(seed: number): () => number {
  let counter = seed;
  return () => {
    counter = (counter + 0x9e3779b9) | 0;
    const mixed = Math.imul(counter ^ (counter >>> 16), 0x21f0aaad);
    const again = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((again ^ (again >>> 15)) >>> 0) / 0x1_0000_0000;
  };
}

/** Where the stand-ins go, for runtimes that have more than the global `crypto`. */
export function pinCrypto(machine: Machine, owner: object): void {
  let next = generator(0);
  machine.resets.push(() => {
    next = generator(0);
  });
  const fill = <View extends ArrayBufferView>(view: View) => {
    const bytes = new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
    bytes.set(bytes.map(() => 256 * next()));
    return view;
  };
  const digit = () => Math.floor(16 * next()).toString(16);
  const pinned: Record<string, (result: never, args: number[]) => unknown> = {
    getRandomValues: fill,
    randomBytes: fill,
    randomFillSync: fill,
    randomUUID: () => "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replaceAll("x", digit),
    randomInt: (_, [first, end]) =>
      (end === undefined ? 0 : first) + Math.floor(next() * Math.abs((end ?? 0) - first)),
  };
  for (const [name, replace] of Object.entries(pinned)) {
    if (Object.getOwnPropertyDescriptor(owner, name)?.get) continue;
    wrap(owner, name, (real, self, args) => {
      const result = real.apply(self, args);
      machine.note("entropy");
      return machine.plan.pinEntropy && result !== undefined ? replace(result as never, args) : result;
    });
  }
}

export function installEntropy(machine: Machine): void {
  let next = generator(0);
  machine.resets.push(() => {
    next = generator(machine.plan.variation ?? 0);
  });
  wrap(Math, "random", (real) => {
    machine.note("entropy");
    if (machine.plan.pinEntropy) return next();
    if (!machine.chooses(EXTREME)) return real();
    // A rare event then shows at once. Half are ordinary, so that a loop that draws again still ends.
    const [which, drawn] = [next(), next()];
    return which < 0.25 ? drawn / 1e9 : which < 0.5 ? 1 - (1 + drawn) / 1e9 : drawn;
  });
  if (globalThis.crypto) pinCrypto(machine, crypto);
}
