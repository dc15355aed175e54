// Each golden as a test. The CLI's hidden command `test` lists and plays them, as it does for `cargo test`.

import { execFile, spawnSync } from "node:child_process";
import type * as declared from "../../package/test.d.ts";
import { program } from "./program.ts";

/** The CLI has its own limit for each tick. */
const TIMEOUT = 2 ** 31 - 1;

export const goldenTests: typeof declared.goldenTests = (test, folder = process.cwd()) => {
  const { path, env } = program();
  const options = { cwd: folder, env, encoding: "utf8" } as const;
  const list = (...flags: string[]) => {
    const { status, stdout, stderr, error } = spawnSync(path, ["test", "--", "--list", ...flags], options);
    if (status !== 0) throw error ?? new Error(stdout + stderr);
    return stdout.split("\n").flatMap((line) => /^(.*): test$/.exec(line)?.[1] ?? []);
  };
  const ignored = list("--ignored");
  for (const name of list()) {
    const play = () =>
      new Promise<void>((resolve, reject) => {
        execFile(path, ["test", "--", "--exact", name], options, (error, stdout, stderr) =>
          error ? reject(new Error(stdout + stderr)) : resolve(),
        );
      });
    test(name, { skip: ignored.includes(name), timeout: TIMEOUT }, play);
  }
};
