import assert from "node:assert/strict";
import { test } from "node:test";
import { analysis, evaluate, program, source } from "./support.mjs";

const [{ Counter }, { Journal }, { Prober }] = await Promise.all(
  ["counter", "journal", "prober"].map((it) => source(`instruments/${it}.ts`)),
);

/** Much of the syntax that a hook can break. */
const GAME = `let counter = 0;
const spaces = { inner: { Maker: class { made = counter++; } } };
class Base { static count = 1; #secret = 2; get secret() { return this.#secret++; } grow(by = 1) { return by; } }
class Unit extends Base {
  tags = new Set(["a"]);
  constructor(public hp: number) { super(); }
  grow(by) { return super.grow(by) + this.hp; }
  *walk() { for (let at = 0; at < 3; at++) yield this.hp + at; }
}
const dice = (seed) => () => (seed = (seed * 7 + 1) % 11);
export default async function play() {
  const out = [], unit = new Unit(3), roll = dice(2), table = { counter, list: [1, 2] };
  let { list: [first, ...rest], missing = 4 } = table as any;
  [table.list[0], first] = [first + 1, rest.length];
  outer: for (const a of [1, 2, 3]) for (const b in table) if ((a /* two */) < (2) && b !== "list") continue outer; else if (a == 3) break outer; else out.push(b);
  switch (roll()) { case (4): case 5: out.push("x"); default: out.push("y"); }
  do counter += 2; while (counter <= 3);
  try { (null as any).x.y = 1; } catch { out.push(typeof undeclared); } finally { delete table.list[1]; }
  out.push(table?.list?.[0], (table as any).none?.deep.er(), unit.grow?.(2), (table as any).none ?? missing, new spaces.inner.Maker().made);
  out.push(String.raw\`a\${unit.hp++}\`, unit.secret, unit.secret, [...unit.walk()], await Promise.resolve(roll()), (() => ({ counter }))());
  unit.hp ||= 9; (table as any).none ??= unit.tags.has("a") ? -0 : 1; Base.count **= 2;
  return [out, table, first, unit.hp, counter];
}`;

/** @param {string} code @param {{ prepare?: (...facts: unknown[]) => unknown }} [instrument] */
async function play(code, instrument) {
  const prepare = (/** @type {unknown[]} */ ...facts) => instrument?.prepare?.(...facts) ?? instrument;
  Reflect.set(globalThis, Symbol.for("driftless.instrument"), prepare);
  return (await evaluate(code)).default();
}

const game = await program(GAME);
const expected = await play(game.code);

test("a counted build plays alike, and counts what ran", async () => {
  const [{ code, coverage }, counter] = [analysis.counted(game), new Counter()];
  assert.deepEqual(await play(code, counter), expected);
  const calls = (/** @type {string} */ name) =>
    counter.counts[coverage.functions.find((it) => it.name === name)?.lines[0][1] ?? -1];
  assert.deepEqual(["Base.secret", "Unit.walk"].map(calls), [2, 1]);
  assert.ok(coverage.literals.includes("11") && coverage.literals.includes('"list"'));
});

test("a journaled build plays alike, and knows who wrote what it reads", async () => {
  const journal = new Journal();
  journal.begin({ tick: 0, firstTick: 0, watched: [], fields: [] });
  assert.deepEqual(await play(analysis.journaled(game), journal), expected);
  /** @type {{ key: number, name: string, kind: string, place: { line: number }, notes?: { writer?: { site: number } }[] }[]} */
  const sites = journal.report().sites;
  const read = sites.findLast((it) => it.name === "counter" && it.kind === "read" && it.place.line === 22);
  assert.equal(sites.find((it) => it.key === read?.notes?.[0].writer?.site)?.place.line, 2);
});

test("a build with every probe plays alike", async () => {
  const { probed } = analysis.compare([await program("export default () => 0;"), game]);
  const printed = [];
  const prober = Object.assign(new Prober((/** @type {string} */ it) => printed.push(it), Number.NaN), {
    isLoaded: true,
  });
  assert.deepEqual(await play(probed[1], prober), expected);
  assert.ok(printed.length > 10);
});
