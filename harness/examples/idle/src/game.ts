// An idle game: mines dig gold, gold buys more mines, and a player who was away catches up.

export const RULES = 1;

export type Kind = keyof typeof KINDS;
export type Input = "dig" | "retire" | { buy: Kind; count: number };

export interface Game {
  tick: number;
  gold: number;
  /** Each is earned by retiring, and adds a tenth to all income. */
  medals: number;
  owned: Record<Kind, number>;
  /** The generator's whole state. */
  dice: number;
  /** How many ticks of double income are left. */
  rush: number;
}

const KINDS = {
  shovel: { price: 10, income: 0.1 },
  cart: { price: 120, income: 1.5 },
  mine: { price: 1500, income: 24 },
};
const GROWTH = 1.15;
const MEDAL_PRICE = 5000;
const RUSH_TICKS = 20;

export function newGame(seed: bigint): Game {
  const dice = Number(BigInt.asUintN(32, seed));
  return { tick: 0, gold: 0, medals: 0, owned: { shovel: 0, cart: 0, mine: 0 }, dice, rush: 0 };
}

function roll(game: Game, sides: number): number {
  game.dice = (Math.imul(game.dice, 1664525) + 1013904223) >>> 0;
  return (game.dice >>> 8) % sides;
}

export function price(game: Game, kind: Kind): number {
  // `GROWTH ** owned` rounds otherwise in each engine.
  let next = KINDS[kind].price;
  for (let bought = 0; bought < game.owned[kind]; bought++) next *= GROWTH;
  return next;
}

function income(game: Game): number {
  let sum = 0;
  for (const [kind, { income }] of Object.entries(KINDS)) sum += income * game.owned[kind as Kind];
  return sum * (1 + game.medals / 10) * (game.rush > 0 ? 2 : 1);
}

function buy(game: Game, kind: Kind, count: number): void {
  for (let left = count; left > 0 && game.gold >= price(game, kind); left--) {
    game.gold -= price(game, kind);
    game.owned[kind]++;
  }
}

function obey(game: Game, input: Input): void {
  if (input === "dig") {
    game.gold += 1;
  } else if (input === "retire") {
    const medals = game.medals + Math.floor(Math.sqrt(game.gold / MEDAL_PRICE));
    Object.assign(game, { gold: 0, medals, owned: { shovel: 0, cart: 0, mine: 0 } });
  } else if (Object.hasOwn(KINDS, input?.buy) && Number.isInteger(input.count)) {
    buy(game, input.buy, input.count);
  } else {
    throw Object.assign(new Error("there is no such order"), { name: "Refused" });
  }
}

export function advance(game: Game, inputs: Input[]): void {
  for (const input of inputs) obey(game, input);
  game.tick++;
  game.gold += income(game);
  game.rush = roll(game, 100) === 0 ? RUSH_TICKS : Math.max(0, game.rush - 1);
}

/** Income times ticks would round otherwise than a player's who stayed. */
export function catchUp(game: Game, ticks: number): void {
  for (let left = ticks; left > 0; left--) advance(game, []);
}
