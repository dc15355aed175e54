// The game in a browser. `npm start` serves it.

import { type Input, type Kind, price } from "./game.ts";
import { recordedGame } from "./share.ts";

const { game, play, shareCode } = await recordedGame(7n);
const waiting: Input[] = [];
const element = (id: string) => document.getElementById(id) as HTMLElement;
const kinds = Object.keys(game.owned) as Kind[];

element("dig").onclick = () => waiting.push("dig");
element("retire").onclick = () => waiting.push("retire");
for (const buy of kinds) element(buy).onclick = () => waiting.push({ buy, count: 1 });
element("share").onclick = () => {
  element("code").textContent = shareCode();
};

// A tab in the background gets few timers, so the clock decides only how many ticks are due.
const began = Date.now();
setInterval(() => {
  while (game.tick < (Date.now() - began) / 1000) play(waiting.splice(0));
  element("gold").textContent = `${Math.floor(game.gold)} gold, ${game.medals} medals`;
  for (const kind of kinds) {
    element(kind).textContent = `Buy ${kind} ${game.owned[kind] + 1} for ${Math.ceil(price(game, kind))}`;
  }
}, 100);
