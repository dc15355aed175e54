import { advance, catchUp, type Game, newGame, RULES } from "../src/game.ts";

export default {
  name: "idle",
  rules: RULES,
  start: newGame,
  step: advance,
  state: (game: Game) => game,
  save: (game: Game) => JSON.stringify(game),
  restore: (save: string): Game => JSON.parse(save),
  fastForward: catchUp,
};
