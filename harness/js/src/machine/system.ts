// The files, folders and variables of Node and Bun.

import crypto from "node:crypto";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { isFromGame } from "../places.ts";
import { pinCrypto } from "./entropy.ts";
import { type Machine, wrap } from "./machine.ts";

/** The other functions that take a path only look at what is there. */
const WRITES = /^(write|append|mk|rm|unlink|truncate|createWrite|l?ch|l?utimes)/;

type Entry = string | Buffer | fs.Dirent;

export function installSystem(machine: Machine): void {
  for (const owner of [fs, fs.promises]) {
    const names = Object.keys(owner).filter((it) => /^[a-z]/.test(it) && !WRITES.test(it));
    for (const name of names.filter((it) => Object.getOwnPropertyDescriptor(owner, it)?.writable)) {
      wrap(owner, name, (real, self, args) => {
        const given =
          args[0] instanceof URL && args[0].protocol === "file:" ? fileURLToPath(args[0]) : args[0];
        if (typeof given !== "string" || !isFromGame(new Error())) return real.apply(self, args);
        machine.uses.read.add(resolve(given));
        machine.noteWatched(resolve(given));
        if (!name.startsWith("readdir")) return real.apply(self, args);
        return listed(machine, (changed) => real.apply(self, changed), args);
      });
    }
  }
  pinCrypto(machine, crypto);
  syncBuiltinESMExports();

  const asks = (name: string | symbol) => {
    const isKnown =
      typeof name !== "string" || (machine.uses.variables.has(name) && !machine.plan.notesCalls);
    // Node reads variables of its own while it serves the game.
    if (isKnown || !isFromGame(new Error(), 3)) return;
    machine.uses.variables.add(name);
    machine.noteWatched(name);
  };
  process.env = new Proxy(process.env, {
    get(real, name) {
      asks(name);
      return Reflect.get(real, name);
    },
    has(real, name) {
      asks(name);
      return name in real;
    },
    set: (real, name, value) => Reflect.set(real, name, value),
  });
}

/** Lists a folder in the plan's order, whether the entries are returned, promised or called back. */
function listed(machine: Machine, list: (args: unknown[]) => unknown, args: unknown[]): unknown {
  machine.uses.listing = true;
  const order = machine.plan.listing;
  if (order === undefined || !machine.mayVary("listing")) return list(args);
  const key = (entry: Entry) => {
    const name = entry instanceof fs.Dirent ? entry.name : String(entry);
    return order === "shuffled" ? crypto.createHash("sha1").update(name).digest("hex") : name;
  };
  const arranged = (entries: Entry[]) => {
    const keyed = entries.map((entry, index) => `${key(entry)}\0${index}`).sort();
    const sorted = keyed.map((it) => entries[Number(it.split("\0")[1])]);
    return order === "descending" ? sorted.reverse() : sorted;
  };
  const callback = args.at(-1);
  if (typeof callback === "function") {
    return list([
      ...args.slice(0, -1),
      (error: unknown, it?: Entry[]) => callback(error, it && arranged(it)),
    ]);
  }
  const entries = list(args) as Entry[] | Promise<Entry[]>;
  return Array.isArray(entries) ? arranged(entries) : entries.then(arranged);
}
