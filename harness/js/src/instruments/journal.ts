// What a journaled build calls. It keeps the last writer of every field, and notes one tick's values.
// The protocol's `Journal` says what is asked for and what is sent.

import type { Place } from "../places.ts";

/** An expression of the user's. */
export interface Site {
  key: number;
  place: Place;
  kind: "read" | "write" | "update" | "call" | "test";
  name: string;
  /** Whether it starts from a module's variable. */
  isShared: boolean;
  /** Whether `at` has been given its object. */
  hasObject?: boolean;
  field?: string;
  /** The number of the variable that it is about. */
  variable?: number;
  /** What a postfix operator adds to its result. */
  step?: number;
  /** Whether a pattern has read `field`, of an object that is not known. */
  isUnpacked?: boolean;
  /** For an object's literal, the site of each field. */
  fields?: [string, number][];
}

export interface Asked {
  tick: number;
  firstTick: number;
  gift?: { site: number; values: string[] };
  watched: number[];
  fields: string[];
}

type Phase = "step" | "restore" | "save" | "present" | "detour" | "other" | "earlier";

interface Stamp {
  site: number;
  tick: number;
  phase: Phase;
  run: number;
  /** The first run loads the modules, which is no doing of its own. */
  isLoad: boolean;
  /** What it wrote, by which a later write of unseen code shows. */
  value?: unknown;
  frame?: Frame;
  /** Sites, as the protocol's `Written` describes them. */
  source?: number;
  saver?: number;
  maker?: number;
}

/** A call that is under way. */
interface Frame {
  site: number;
  outer?: Frame;
}

type Note = [time: number, value: string, writer?: Stamp, frame?: Frame];

const PHASES: Record<string, Phase> = {
  restore: "restore",
  rewind: "restore",
  save: "save",
  checkpoint: "save",
  present: "present",
};
const CHANGES_ITEMS = /^(push|pop|shift|unshift|splice|sort|reverse|fill|copyWithin|set|add|delete|clear)$/;
const [MADE, ITEMS, UNKNOWN] = [Symbol("made"), Symbol("items"), Symbol("unknown")];
/** The field that holds a collection, in `units[i]` and in `units.push`. */
const [HOLDER, HOLDER_OF_CALL] = [/([\w$]+)(\[[^\]]*\])+$/, /([\w$]+)(\[[^\]]*\])*\.\w+$/];
const MAX_NOTES_OF_A_SITE = 4096;
const MAX_CALLERS = 2;
const MAX_NOTES = 200_000;
const MAX_ELEMENTS = 2_000_000;

export class Journal {
  private asked: Asked | undefined = undefined;
  private sites: Site[] = [];
  private readonly writers = new WeakMap<object, Map<unknown, Stamp>>();
  private readonly variables = {};
  /** The objects and the keys of the accesses that are under way. */
  private readonly accesses: [object: unknown, key: unknown][] = [];
  private notes = new Map<number, Note[]>();
  /** The last writes of the fields that were asked about: in steps alone, and at all. */
  private latest = [new Map<string, Stamp>(), new Map<string, Stamp>()];
  private frame: Frame | undefined = undefined;
  /** By the name of a field, whatever its object. */
  private readonly written = new Map<unknown, Stamp>();
  private readonly read = new Map<unknown, [site: number, value: unknown]>();
  /** The site that last gave each object, and the one at which a save or a checkpoint last took an object or a field. */
  private readonly sources = new WeakMap<object, number>();
  private readonly kept = new WeakMap<object, number>();
  private readonly saved = new Map<unknown, number>();
  private readonly lastSummed = new Map<number, unknown>();
  private run = 0;
  private tick = 0;
  private phase: Phase = "step";
  private isStep = true;
  private isAhead = false;
  private isLoading = true;
  private time = 0;
  private elements = 0;

  prepare(sites: Site[]): this {
    this.sites = sites;
    return this;
  }

  begin(asked: Asked | undefined): void {
    [this.asked, this.notes, this.latest] = [asked, new Map(), [new Map(), new Map()]];
    [this.tick, this.time, this.elements] = [asked?.firstTick ?? 0, 0, 0];
    this.run++;
  }

  /** Before each call of the engine's interface. */
  enter(name: string, game: number, ticks: unknown): void {
    if (name === "poll" || name === "drop") return;
    this.accesses.length = 0;
    this.frame = undefined;
    this.isLoading = false;
    if (name === "checkpoint" || name === "rewind") this.isAhead = name === "checkpoint";
    this.phase = game !== 0 ? "other" : (PHASES[name] ?? (this.isAhead ? "detour" : "step"));
    this.isStep = this.phase === "step" && /^(start|step|fast_forward)$/.test(name);
    if (this.isStep && name !== "start") this.tick += name === "step" ? 1 : Number(ticks);
  }

  call(site: number): void {
    this.frame = { site, outer: this.frame };
  }

  /** An exception may have left inner calls behind. */
  private leave(site: number): void {
    let frame = this.frame;
    while (frame && frame.site !== site) frame = frame.outer;
    if (frame) this.frame = frame.outer;
  }

  at(object: unknown): unknown {
    this.accesses.push([object, undefined]);
    return object;
  }

  key(key: unknown): unknown {
    const access = this.accesses.at(-1);
    if (access) access[1] = typeof key === "number" ? String(key) : key;
    return key;
  }

  field(number: number, object: object, value: unknown): unknown {
    this.stamp(number, object, this.sites[number].field, value);
    return value;
  }

  made(number: number, object: Record<string, unknown>): unknown {
    if (this.sites[number].kind === "call") this.leave(number);
    if (this.phase === "save")
      for (const name of Object.keys(object)) this.keep(number, stored(object, name));
    if (!this.writers.get(object)?.has(MADE)) this.stamp(number, object, MADE, UNKNOWN);
    for (const [name, site] of this.sites[number].fields ?? []) {
      if (this.isStep && this.asked?.watched.length) this.noted(site, stored(object, name), undefined);
      this.stamp(site, object, name, stored(object, name));
    }
    return object;
  }

  note(number: number, value: unknown): unknown {
    const site = this.sites[number];
    const [given, computed] = site.hasObject ? (this.accesses.pop() ?? []) : [];
    const object = site.variable === undefined ? given : this.variables;
    const key =
      site.kind === "call" || isCollection(object) ? ITEMS : (site.variable ?? site.field ?? computed);
    const hasWriter = site.kind !== "write" && (site.kind !== "call" || isCollection(object));
    if (site.kind === "call") this.leave(number);
    const unpacked = site.isUnpacked ? this.written.get(site.field) : undefined;
    const writer =
      unpacked && Object.is(unpacked.value, value)
        ? unpacked
        : hasWriter
          ? this.writer(object, key)
          : undefined;
    const result = this.isStep ? this.noted(number, value, writer) : value;
    if (site.kind === "read") {
      if (typeof value === "object" && value !== null) this.sources.set(value, number);
      if (this.phase === "restore") this.read.set(key, [number, value]);
      if (this.phase === "save") this.saved.set(key, number);
    } else if (this.phase === "save") {
      if (site.kind === "write") this.keep(number, value);
      if (site.name === "JSON.stringify") this.saved.set(UNKNOWN, number);
    }
    if (site.kind === "write" || site.kind === "update") {
      if (!Object.is(result, value) && site.hasObject && !site.field?.startsWith("#")) {
        Reflect.set(
          Object(object),
          (site.field ?? computed) as string,
          site.step ? Number(result) + site.step : result,
        );
      }
      this.stamp(number, object, key, stored(object, key));
    } else if (site.kind === "call") {
      if (isCollection(object) && CHANGES_ITEMS.test(site.field ?? ""))
        this.stamp(number, object, ITEMS, UNKNOWN);
      this.adopt(number, value, /^(JSON\.parse|structuredClone)$/.test(site.name));
    }
    return result;
  }

  /** Notes that a checkpoint holds one of the game's own objects. */
  private keep(number: number, value: unknown): void {
    if (typeof value === "object" && value !== null && this.writers.get(value)?.get(MADE)?.phase !== "save") {
      this.kept.set(value, number);
    }
  }

  /** Takes a call for the maker of what it returns, unless that is known already. */
  private adopt(number: number, value: unknown, isDeep: boolean): void {
    if (typeof value !== "object" || value === null || this.writers.get(value)?.has(MADE)) return;
    this.stamp(number, value, MADE, UNKNOWN);
    if (!isDeep || ArrayBuffer.isView(value)) return;
    for (const [name, part] of Object.entries(value)) {
      if (!Array.isArray(value)) this.stamp(number, value, name, part);
      this.adopt(number, part, true);
    }
  }

  private stamp(site: number, object: unknown, key: unknown, value: unknown): void {
    if (typeof object !== "function" && (typeof object !== "object" || object === null)) return;
    const { tick, phase, run, frame } = this;
    const known = this.writers.get(object) ?? new Map<unknown, Stamp>();
    const [read, made] = [phase === "restore" ? this.read.get(key) : undefined, known.get(MADE)];
    const stamp: Stamp = { site, tick, phase, run, isLoad: this.isLoading, value, frame };
    stamp.source = read && Object.is(read[1], value) ? read[0] : this.sources.get(object);
    if (phase === "detour") stamp.saver = this.kept.get(object);
    if (phase === "restore") stamp.saver = this.saved.get(key) ?? this.saved.get(UNKNOWN);
    if (made?.phase === "restore") stamp.maker = made.site;
    this.writers.set(object, known.set(key, stamp));
    // What a view or a copy holds was not decided there.
    const { name, kind, hasObject } = this.sites[site];
    if (!this.isStep && phase !== "restore" && !hasObject) return;
    this.written.set(key, stamp);
    const field = key === ITEMS ? (kind === "call" ? HOLDER_OF_CALL : HOLDER).exec(name)?.[1] : key;
    if (typeof field === "string" && tick <= (this.asked?.tick ?? -1) && this.asked?.fields.includes(field)) {
      for (const latest of this.latest.slice(this.isStep ? 0 : 1)) latest.set(field, stamp);
    }
  }

  private writer(object: unknown, key: unknown): Stamp | undefined {
    const known = this.writers.get(object as object);
    const stamp = known?.get(key);
    const isCurrent = stamp?.value === UNKNOWN || Object.is(stamp?.value, stored(object, key));
    return stamp && (isCurrent || this.sites[stamp.site].kind === "update") ? stamp : known?.get(MADE);
  }

  /** Returns the value to go on with. */
  private noted(number: number, value: unknown, writer: Stamp | undefined): unknown {
    const { asked, tick } = this;
    const { key, kind } = this.sites[number];
    if (
      asked === undefined ||
      (asked.watched.length > 0 ? !asked.watched.includes(key) : tick !== asked.tick)
    )
      return value;
    const notes = this.notes.get(number) ?? [];
    this.notes.set(number, notes);
    const text = this.text(number, kind === "test" ? Boolean(value) : value);
    if (asked.watched.length > 0) {
      if (notes.at(-1)?.[0] !== tick && notes.length < MAX_NOTES) notes.push([tick, ""]);
      const last = notes[notes.length - 1];
      last[1] = String(mix(last[1] + text));
      return value;
    }
    const gift = asked.gift?.site === key ? asked.gift.values[notes.length] : undefined;
    // A collection's own last change says more than that of the field which holds it.
    const own = isCollection(value) ? this.writer(value, ITEMS) : undefined;
    if (notes.length < MAX_NOTES_OF_A_SITE && this.time < MAX_NOTES)
      notes.push([this.time++, text, kind === "read" ? (own ?? writer) : writer, this.frame]);
    return gift?.startsWith("=") && text.startsWith("=") && gift !== text ? parsed(gift) : value;
  }

  /** `=` and a value, or `#` and the size and two hashes of a collection, or nothing. */
  private text(number: number, value: unknown): string {
    if (typeof value === "string") return value.length > 200 ? `~${mix(value)}` : `=s${value}`;
    if (typeof value === "number") return `=n${Object.is(value, -0) ? "-0" : value}`;
    if (typeof value === "bigint") return `=i${value}`;
    if (value === undefined || value === null || typeof value === "boolean") return `=k${value}`;
    const isNew = this.lastSummed.get(number) !== value || this.asked?.watched.length;
    if (!isCollection(value) || !isNew || this.elements > MAX_ELEMENTS) return "";
    this.lastSummed.set(number, value);
    let [size, inOrder, inAnyOrder] = [0, 0, 0];
    for (const item of value instanceof Map ? value.keys() : (value as Iterable<unknown>)) {
      const isObject = typeof item === "object" && item !== null;
      const parts = isObject
        ? Object.keys(item)
            .sort()
            .map((it) => stored(item, it))
        : [item];
      const hash = mix(parts.map((it) => (Object(it) === it ? "" : String(it))).join());
      [size, inOrder, inAnyOrder] = [size + 1, mix(`${inOrder} ${hash}`), (inAnyOrder + hash) >>> 0];
    }
    this.elements += size;
    return `#${size} ${inAnyOrder} ${inOrder}`;
  }

  report(): object | undefined {
    if (this.asked === undefined) return undefined;
    const used = new Set(this.notes.keys());
    const key = (site?: number) => (site === undefined ? undefined : used.add(site) && this.sites[site].key);
    // A call's arguments are evaluated inside it, and those calls are no callers.
    const callers = (site: number, innermost?: Frame) => {
      const found = [site];
      for (let frame = innermost; frame && found.length <= MAX_CALLERS; frame = frame.outer) {
        const [inner, outer] = [found[found.length - 1], frame.site].map((it) => this.sites[it].place);
        if (inner.function !== outer.function || inner.file !== outer.file) found.push(frame.site);
      }
      return found.slice(1).map(key);
    };
    const told = ({ site, tick, phase, run, isLoad, frame, source, saver, maker }: Stamp) => ({
      site: key(site),
      tick,
      phase: run < this.run && !isLoad ? "earlier" : phase,
      callers: callers(site, frame),
      source: key(source),
      saver: key(saver),
      maker: key(maker),
    });
    const notes = new Map<number, object[]>();
    for (const [site, all] of this.notes) {
      const isCall = this.sites[site].kind === "call";
      notes.set(
        site,
        all.map(([time, value, writer, frame]) => ({
          time,
          value,
          writer: writer && told(writer),
          callers: isCall ? callers(site, frame) : undefined,
        })),
      );
    }
    const { fields } = this.asked;
    const [inSteps, atAll] = this.latest.map((latest) =>
      [...new Set(fields.flatMap((it) => latest.get(it) ?? []))].map(told),
    );
    return {
      inSteps,
      atAll,
      sites: [...used].map((it) => ({ ...this.sites[it], fields: undefined, notes: notes.get(it) })),
    };
  }
}

function isCollection(value: unknown): value is object {
  const isTyped = ArrayBuffer.isView(value) && !(value instanceof DataView);
  return Array.isArray(value) || value instanceof Map || value instanceof Set || isTyped;
}

/** A field's value, without calling a getter. */
function stored(object: unknown, key: unknown): unknown {
  const field =
    typeof key === "string" && Object(object) === object
      ? Object.getOwnPropertyDescriptor(object, key)
      : undefined;
  return field && "value" in field ? field.value : UNKNOWN;
}

function mix(text: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash >>> 0;
}

function parsed(text: string): unknown {
  const rest = text.slice(2);
  if (text[1] === "k") return rest === "undefined" ? undefined : JSON.parse(rest);
  return text[1] === "s" ? rest : text[1] === "n" ? Number(rest) : BigInt(rest);
}
