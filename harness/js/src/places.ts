// From an error's stack to lines of the user's source.

export interface Place {
  /** From the workspace's root. */
  file: string;
  line: number;
  function?: string;
}

/** Looks a line and a column of the game's bundle up in its source map. Both count from 1. */
export type Locate = (line: number, column: number) => Place | undefined;

/** V8 and Bun write `at name (file:1:2)`, and Firefox `name@file:1:2`. */
const FRAME =
  /^(?:\s*at (?:async |new )?(?:(\S+) .*?\()?|(?:async\*)?([^@\s]*)@).*[/\\]driftless-\w+\.mjs:(\d+):(\d+)\)?$/;

function framesOf(error: unknown): string[] {
  const stack = (error as Error | undefined)?.stack;
  return typeof stack === "string" ? stack.split("\n") : [];
}

/** Whether the game's code is among the innermost `count` frames. */
export function isFromGame(error: Error, count = Number.POSITIVE_INFINITY): boolean {
  return framesOf(error).some((frame, index) => index <= count && FRAME.test(frame));
}

/** Innermost first, with the user's own lines before those of dependencies. */
export function placesOf(error: unknown, locate: Locate): Place[] {
  const places = framesOf(error).flatMap((frame): Place[] => {
    const [, v8Name, otherName, line, column] = FRAME.exec(frame) ?? [];
    const place = line === undefined ? undefined : locate(Number(line), Number(column));
    const name = (v8Name ?? otherName ?? "").split(/[./<>]/).findLast((it) => it && it !== "anonymous");
    return place ? [{ ...place, function: name }] : [];
  });
  return [...places.filter((it) => !isDependency(it)), ...places.filter(isDependency)];
}

export function isDependency(place: Pick<Place, "file">): boolean {
  return place.file.split("/").includes("node_modules");
}

/** As in `TypeError: x is not a function`. Anything can be thrown. */
export function describe(thrown: unknown): string {
  try {
    const isPlain = Object(thrown) === thrown && Object.getPrototypeOf(thrown) === Object.prototype;
    return isPlain ? JSON.stringify(thrown) : String(thrown);
  } catch {
    return "a value that has no text";
  }
}
