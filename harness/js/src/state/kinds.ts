// What kind of object a state holds, which decides how it is shown.

export type Kind =
  | "record"
  | "array"
  | "map"
  | "set"
  /** A subclass of one of the last three, which may have fields too. */
  | "extended"
  /** It has private fields, and a `toJSON` that shows them. */
  | "json"
  | "view"
  | "buffer"
  | "date"
  | "regexp";

/** A value that holds something which cannot be read from outside. */
export class Hidden extends Error {
  readonly value: unknown;

  constructor(value: unknown, what: string) {
    super(what);
    this.value = value;
  }
}

const kinds = new WeakMap<object, Kind>([
  [Array.prototype, "array"],
  [Map.prototype, "map"],
  [Set.prototype, "set"],
]);

export function kindOf(value: object): Kind {
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Object.prototype || prototype === null) return "record";
  let kind = kinds.get(prototype);
  if (kind === undefined) {
    kind = classify(value);
    kinds.set(prototype, kind);
  }
  return kind;
}

function classify(value: object): Kind {
  if (ArrayBuffer.isView(value)) return "view";
  if (value instanceof ArrayBuffer || value instanceof (globalThis.SharedArrayBuffer ?? ArrayBuffer)) {
    return "buffer";
  }
  if (value instanceof Date) return "date";
  if (value instanceof RegExp) return "regexp";
  const isCollection = Array.isArray(value) || value instanceof Map || value instanceof Set;
  for (let at = Object.getPrototypeOf(value); at && at !== Object.prototype; at = Object.getPrototypeOf(at)) {
    const maker = Object.hasOwn(at, "constructor") ? at.constructor : undefined;
    const source = typeof maker === "function" ? Function.prototype.toString.call(maker) : "";
    if (/this\.#[\w$]+(?![\w$]*\s*\()/.test(source)) {
      if (typeof (value as { toJSON?: unknown }).toJSON === "function") return "json";
      throw new Hidden(value, `a ${maker.name}, whose #private fields cannot be read; give it a \`toJSON\``);
    }
    // Iterators and generators have a tag, and no constructor.
    const isBuiltIn =
      source === "" ? Object.hasOwn(at, Symbol.toStringTag) : /\{\s*\[native code]\s*}$/.test(source);
    if (isBuiltIn && !isCollection && maker !== Object) {
      throw new Hidden(
        value,
        `a ${at[Symbol.toStringTag] ?? maker.name}, whose contents cannot be read; show it as plain values`,
      );
    }
  }
  return isCollection ? "extended" : "record";
}

/** What is shown for an object of the kind `extended` or `json`. */
export function standIn(value: object, kind: Kind): unknown {
  if (kind === "json") return (value as { toJSON(): unknown }).toJSON();
  const fields = Object.entries(value).filter(([name]) => !(Array.isArray(value) && /^\d+$/.test(name)));
  const items = Array.from(value as Iterable<unknown>);
  return { ...Object.fromEntries(fields), "(items)": value instanceof Map ? new Map(value) : items };
}

/** The shortest way from the state to a value in it, as in `units[2].onHit`. */
export function pathTo(state: unknown, wanted: unknown): string {
  const paths = new Map<unknown, string>([[state, "state"]]);
  for (const [value, path] of paths) {
    if (value === wanted) return path.replace(/^state\./, "");
    if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) continue;
    for (const [step, part] of parts(value)) if (!paths.has(part)) paths.set(part, path + step);
  }
  return "a part of the state";
}

function parts(value: object): [string, unknown][] {
  const listed = (items: Iterable<unknown>, before = "") =>
    Array.from(items, (item, index): [string, unknown] => [`${before}[${index}]`, item]);
  if (Array.isArray(value) || value instanceof Set) return listed(value);
  if (value instanceof Map)
    return [...listed(value.keys(), ".keys()"), ...listed(value.values(), ".values()")];
  return Object.entries(value).map(([name, part]) => [`.${name}`, part]);
}
