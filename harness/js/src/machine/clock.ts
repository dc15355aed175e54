// The clocks, and the timers that follow them.

import { type Machine, wrap } from "./machine.ts";

/** Where a pinned clock starts, in milliseconds since 1970. */
const PINNED_DATE = 1_700_000_000_000;
const PINNED_UPTIME = 1000;

export function installClock(machine: Machine): void {
  const [RealDate, realDate, realUptime] = [Date, Date.now, performance.now.bind(performance)];
  /** The real clocks when the run began, and how far its own have gone since. */
  let [firstDate, firstUptime, elapsed] = [0, 0, 0];
  machine.resets.push(() => {
    [firstDate, firstUptime, elapsed] = [realDate(), realUptime(), 0];
  });

  /** What the calendar or the uptime shows, in milliseconds. Undefined leaves it as it is. */
  const reading = (isDate: boolean): number | undefined => {
    const { pinClock, strideNanoseconds, dateSeconds, limit } = machine.plan;
    machine.uses.clock = true;
    machine.uses.date ||= isDate;
    if (limit === undefined) machine.note("clock");
    if (pinClock) return (isDate ? PINNED_DATE : PINNED_UPTIME) + ++elapsed;
    if (strideNanoseconds !== undefined) {
      // Past the limit it goes on at the real pace, from where it has got to.
      const isVaried = machine.mayVary("clock");
      elapsed += isVaried ? strideNanoseconds / 1e6 : 0;
      return (isDate ? firstDate : firstUptime) + elapsed + (isVaried ? 0 : realUptime() - firstUptime);
    }
    if (isDate && dateSeconds !== undefined && machine.mayVary("clock")) {
      return 1000 * dateSeconds + realUptime() - firstUptime;
    }
    return undefined;
  };
  const date = () => Math.floor(reading(true) ?? realDate());

  wrap(RealDate, "now", date);
  globalThis.Date = new Proxy(RealDate, {
    apply: () => new RealDate(date()).toString(),
    construct: (real, args, target) => Reflect.construct(real, args.length > 0 ? args : [date()], target),
  });
  RealDate.prototype.constructor = Date;
  wrap(performance, "now", () => reading(false) ?? realUptime());
  const nanoseconds = () => BigInt(Math.floor(1e6 * (reading(false) ?? realUptime())));
  const process = globalThis.process as NodeJS.Process | undefined;
  wrap(process, "uptime", () => Number(nanoseconds()) / 1e9);
  wrap(process?.hrtime, "bigint", nanoseconds);
  wrap(process, "hrtime", (_, __, [since = [0, 0]]) => {
    const span = nanoseconds() - BigInt(since[0]) * 1_000_000_000n - BigInt(since[1]);
    return [Number(span / 1_000_000_000n), Number(span % 1_000_000_000n)];
  });
  installTimers(machine);
}

/** A run ends long before most timers fire. So while the clock races, they fire after each tick. */
function installTimers(machine: Machine): void {
  const waiting = new Map<unknown, () => void>();
  const cancel = clearTimeout;
  machine.resets.push(() => waiting.clear());
  machine.onTurn = () => {
    for (const fire of [...waiting.values()]) queueMicrotask(fire);
  };
  for (const name of ["setTimeout", "setInterval"]) {
    wrap(globalThis, name, (real, self, [callback, delay, ...rest]) => {
      if (typeof callback !== "function") return real.call(self, callback, delay, ...rest);
      const run = () => {
        if (name === "setTimeout") waiting.delete(timer);
        callback(...rest);
      };
      const timer = real.call(self, run, delay);
      machine.uses.clock = true;
      if (machine.plan.strideNanoseconds && machine.mayVary("clock")) {
        waiting.set(timer, () => {
          if (!waiting.has(timer)) return;
          if (name === "setTimeout") cancel(timer);
          run();
        });
      }
      return timer;
    });
  }
  for (const name of ["clearTimeout", "clearInterval"]) {
    wrap(globalThis, name, (real, self, args) => {
      waiting.delete(args[0]);
      return real.apply(self, args);
    });
  }
}
