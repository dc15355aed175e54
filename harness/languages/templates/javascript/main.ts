// The adapter: it shows driftless how to play your game. Import yours in place of this one.

type Game = { position: number };
type Input = "left" | "right";

export default {
  name: "@NAME@",
  // Raise it whenever the same inputs are meant to play otherwise.
  rules: 1,

  start(seed: bigint, setup: { position: number }): Game {
    return { position: setup.position + Number(seed % 10n) };
  },

  // One tick. To reject a scenario, throw an error whose `name` is "Refused".
  step(game: Game, inputs: Input[]) {
    for (const input of inputs) game.position += input === "right" ? 1 : -1;
  },

  // All that must be the same on every machine.
  state: (game: Game) => game,

  // Each of these that you add is checked: save and restore, checkpoint and rewind, fastForward,
  // present, invariants, transmit.
};
