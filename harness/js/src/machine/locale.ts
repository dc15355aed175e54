// The functions that follow the machine's time zone or locale. The CLI varies those through variables.

import { type Choice, ENVIRONMENT, type Machine, wrap } from "./machine.ts";

const LOCAL_TIME = /^([gs]et(?!UTC|Time$|Milli)|to(Date|Time)?String|toLocale)/;

/** Each sorts some letters in a way of its own. */
const ALPHABETS = "sv da cs lt et tr hu pl es fi is ru zh ja".split(" ");
const OTHER_ALPHABET: Choice = {
  blame: ENVIRONMENT,
  what: "`localeCompare` orders two texts as another player's locale does",
  help: "`localeCompare` follows the player's locale; compare with `<`, which goes by code units",
};

export function installLocale(machine: Machine): void {
  const usesLocale = (given: unknown) => {
    if (given !== undefined) return;
    machine.uses.variables.add("LC_ALL");
    machine.noteWatched("LC_ALL", "LANG", "LANGUAGE");
  };
  const usesZone = () => {
    machine.uses.variables.add("TZ");
    machine.noteWatched("TZ");
  };
  // A few runs can try only a few locales, and each call here can try them all.
  let collators: Intl.Collator[] | undefined;
  const { Collator } = Intl;
  wrap(String.prototype, "localeCompare", (real, self, args) => {
    const result = real.apply(self, args);
    if (args[1] !== undefined || !machine.chooses(OTHER_ALPHABET)) return result;
    collators ??= ALPHABETS.map((it) => new Collator(it));
    const others = args[2] === undefined ? collators : ALPHABETS.map((it) => new Collator(it, args[2]));
    return (
      others.map((it) => it.compare(self, args[0])).find((it) => Math.sign(it) !== Math.sign(result)) ??
      result
    );
  });
  const before = (owner: object, name: string, use: (args: unknown[]) => void) =>
    wrap(owner, name, (real, self, args) => {
      use(args);
      return real.apply(self, args);
    });
  for (const { prototype } of [String, Number, BigInt, Date]) {
    for (const name of Object.getOwnPropertyNames(prototype).filter((it) => /locale/i.test(it))) {
      before(prototype, name, (args) => usesLocale(args[name === "localeCompare" ? 1 : 0]));
    }
  }
  for (const name of Object.getOwnPropertyNames(Date.prototype).filter((it) => LOCAL_TIME.test(it))) {
    before(Date.prototype, name, () => usesZone());
  }
  before(Date, "parse", () => usesZone());
  globalThis.Date = new Proxy(Date, {
    construct(real, args, target) {
      if (args.length > 1 || typeof args[0] === "string") usesZone();
      return Reflect.construct(real, args, target);
    },
  });
  Date.prototype.constructor = Date;
  for (const name of Object.getOwnPropertyNames(Intl).filter((it) => /^[A-Z]/.test(it))) {
    const use = ([locale]: unknown[]) => {
      usesLocale(locale);
      if (name === "DateTimeFormat") usesZone();
    };
    before(Intl, name, use);
    const construct: ProxyHandler<new () => object>["construct"] = (real, args, target) => {
      use(args);
      return Reflect.construct(real, args, target);
    };
    Reflect.set(Intl, name, new Proxy(Reflect.get(Intl, name), { construct }));
  }
}
