// A share code is a session in base64. The server trusts only what it gets by playing that again.

import { Recorder, Session } from "driftless";
import idle from "../golden/main.ts";
import { advance, type Game, type Input, newGame } from "./game.ts";

/** A week, at one tick a second. */
const LIMITS = { ticks: 604_800, bytes: 1 << 20 };

/** A game that records itself. */
export async function recordedGame(seed: bigint) {
  const [game, recorder] = [newGame(seed), await Recorder.begin<Input>(idle, { seed })];
  recorder.witness(0, game);
  return {
    game,
    play(inputs: Input[]) {
      recorder.record(game.tick + 1, inputs);
      advance(game, inputs);
      recorder.witness(game.tick, game);
    },
    shareCode: () => btoa(Array.from(recorder.toSession(), (byte) => String.fromCharCode(byte)).join("")),
  };
}

export async function validate(code: string, issuedSeed: bigint): Promise<Game> {
  const session = await Session.open(Uint8Array.from(atob(code), (it) => it.charCodeAt(0)), LIMITS);
  return session.validate(idle, (seed) => seed === issuedSeed);
}
