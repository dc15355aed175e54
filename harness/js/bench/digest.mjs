// The digest against `JSON.stringify` with xxhash-wasm, in CPU time. It takes the path of a `guest.wasm`.

import { readFileSync } from "node:fs";
import xxhash from "xxhash-wasm";
import { source } from "../test/support.mjs";

const { Tapes } = await source("guest.ts");
const module = await WebAssembly.compile(readFileSync(process.argv[2]));
const unused = new Proxy({}, { get: () => () => 0 });
const tapes = new Tapes();
tapes.exports = (await WebAssembly.instantiate(module, new Proxy({}, { get: () => unused }))).exports;
const { h64 } = await xxhash();

/** @template T @param {number} length @param {(at: number) => T} make */
const list = (length, make) => Array.from({ length }, (_, at) => make(at));
const float = (/** @type {number} */ at) => Math.sqrt(at + 2) * 37;

const STATES = {
  "500 bodies, mostly floats": list(500, (at) => ({
    position: { x: float(at), y: float(at + 1) },
    velocity: { x: float(at + 2), y: float(at + 3) },
    angle: float(at + 4),
    isAwake: at % 3 > 0,
  })),
  "240 cards, with texts": list(4, (player) => ({
    name: `player ${player}`,
    life: 20,
    deck: list(60, (at) => ({
      id: `card-${at}`,
      kind: "creature",
      cost: at % 7,
      isTapped: false,
      marks: [],
    })),
  })),
  "100 by 100 small integers": { tiles: list(100, (y) => list(100, (x) => (x * y) % 9)) },
  "an idle game, 9 fields": {
    tick: 9000,
    gold: float(1),
    medals: 3,
    owned: { a: 1, b: 20, c: 3 },
    dice: 1e9,
    rush: 0,
  },
};

/** The least of several rounds, in microseconds. @param {() => unknown} work @param {number} times */
function cost(work, times) {
  const round = () => {
    const before = process.cpuUsage();
    for (let left = times; left > 0; left--) work();
    const { user, system } = process.cpuUsage(before);
    return (user + system) / times;
  };
  return Math.min(...list(6, round));
}

for (const [name, state] of Object.entries(STATES)) {
  const times = Math.ceil(4e6 / JSON.stringify(state).length);
  const ours = cost(
    () => tapes.exports.driftless_hash(...tapes.lend(tapes.states.write(state, false))),
    times,
  );
  const theirs = cost(() => h64(JSON.stringify(state)), times);
  console.log(
    `${name}: ${ours.toFixed(2)} µs against ${theirs.toFixed(2)}, ${(theirs / ours).toFixed(1)} times as fast`,
  );
}
