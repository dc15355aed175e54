// The functions that follow the machine's time zone or locale. The CLI varies those through variables.

import { type Machine, wrap } from "./machine.ts";

const LOCAL_TIME = /^([gs]et(?!UTC|Time$|Milli)|to(Date|Time)?String|toLocale)/;

export function installLocale(machine: Machine): void {
  const usesLocale = (given: unknown) => {
    if (given !== undefined) return;
    machine.uses.variables.add("LC_ALL");
    machine.noteWatched("LC_ALL", "LANG", "LANGUAGE");
  };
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
    before(Date.prototype, name, () => machine.noteWatched("TZ"));
  }
  before(Date, "parse", () => machine.noteWatched("TZ"));
  globalThis.Date = new Proxy(Date, {
    construct(real, args, target) {
      if (args.length > 1 || typeof args[0] === "string") machine.noteWatched("TZ");
      return Reflect.construct(real, args, target);
    },
  });
  Date.prototype.constructor = Date;
  for (const name of Object.getOwnPropertyNames(Intl).filter((it) => /^[A-Z]/.test(it))) {
    const use = ([locale]: unknown[]) => {
      usesLocale(locale);
      if (name === "DateTimeFormat") machine.noteWatched("TZ");
    };
    before(Intl, name, use);
    const construct: ProxyHandler<new () => object>["construct"] = (real, args, target) => {
      use(args);
      return Reflect.construct(real, args, target);
    };
    Reflect.set(Intl, name, new Proxy(Reflect.get(Intl, name), { construct }));
  }
}
