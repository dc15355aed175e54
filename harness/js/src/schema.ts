// Values that fit a JSON Schema, for the search to start from.

import { generator } from "./machine/entropy.ts";

interface Schema {
  $ref?: string;
  const?: unknown;
  enum?: unknown[];
  examples?: unknown[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
  type?: string | string[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  propertyNames?: Schema;
  required?: string[];
  prefixItems?: Schema[];
  items?: Schema | Schema[];
  minItems?: number;
  maxItems?: number;
  minLength?: number;
  maxLength?: number;
  minimum?: number;
  maximum?: number;
  exclusiveMinimum?: number;
  exclusiveMaximum?: number;
  multipleOf?: number;
}

/** Past this depth, all that is optional is left out. At twice this, a schema has no end. */
const DEEP = 6;

/** `given` may also be a schema of a library such as Zod, if that can turn it into JSON Schema. */
export function samples(given: unknown, seed: number, count: number): unknown[] {
  if (given === undefined) return [];
  const root: Schema = Object(given)["~standard"]?.jsonSchema?.input({ target: "draft-2020-12" }) ?? given;
  const random = generator(seed);
  const between = (least: number, most: number) => least + Math.floor(random() * (most - least + 1));
  const pick = <T>(items: T[]) => items[between(0, items.length - 1)];
  const resolved = (schema: Schema): Schema => {
    const { $ref, allOf, ...rest } = Object(schema) as Schema;
    const steps = $ref
      ?.split("/")
      .slice(1)
      .map((it) => decodeURIComponent(it).replaceAll("~1", "/"));
    const target = steps?.reduce((at, step) => Object(at)[step], root);
    return [...(target ? [target] : []), ...(allOf ?? [])].map(resolved).reduce(merged, rest);
  };

  const number = (schema: Schema, isWhole: boolean) => {
    const unit = schema.multipleOf ?? (isWhole ? 1 : 1 / 64);
    const least = Math.max(
      Math.ceil((schema.minimum ?? -Infinity) / unit),
      Math.floor((schema.exclusiveMinimum ?? -Infinity) / unit) + 1,
    );
    const most = Math.min(
      Math.floor((schema.maximum ?? Infinity) / unit),
      Math.ceil((schema.exclusiveMaximum ?? Infinity) / unit) - 1,
    );
    const clamped = (it: number) => Math.max(least, Math.min(most, it));
    const reach = pick([4, 16, 256, 65_536]) / Math.min(unit, 1);
    const near = between(clamped(clamped(0) - (random() < 0.2 ? reach : 0)), clamped(clamped(0) + reach));
    const edge = pick([least, most]);
    return unit * (random() < 0.15 && Math.abs(edge) < 2 ** 32 ? edge : near) + 0;
  };

  const value = (given: Schema, depth: number): unknown => {
    const { anyOf, oneOf, ...schema } = resolved(given);
    const size = (least = 0, most = least + 4) =>
      depth > DEEP ? least : between(least, Math.min(most, least + 8));
    if (depth > 2 * DEEP) return null;
    if ("const" in schema) return schema.const;
    if (schema.enum) return pick(schema.enum);
    if (schema.examples?.length && random() < 0.5) return pick(schema.examples);
    if (anyOf ?? oneOf) return value(merged(schema, resolved(pick(anyOf ?? oneOf ?? []))), depth + 1);
    switch (pick([schema.type ?? (schema.properties ? "object" : "null")].flat())) {
      case "boolean":
        return random() < 0.5;
      case "integer":
        return number(schema, true);
      case "number":
        return number(schema, random() < 0.5 && schema.maximum === undefined);
      case "string":
        return Array.from({ length: size(schema.minLength, schema.maxLength) }, () =>
          pick([..."abcZ9 é"]),
        ).join("");
      case "array": {
        const first = schema.prefixItems ?? (Array.isArray(schema.items) ? schema.items : []);
        const rest = Array.isArray(schema.items) ? undefined : schema.items;
        const length = rest ? Math.max(first.length, size(schema.minItems, schema.maxItems)) : first.length;
        return Array.from({ length }, (_, at) => value(first[at] ?? rest, depth + 1));
      }
      case "object": {
        const isPresent = (name: string) =>
          schema.required?.includes(name) || (depth <= DEEP && random() < 0.5);
        const fields = Object.entries(schema.properties ?? {}).filter(([name]) => isPresent(name));
        const { additionalProperties: others, propertyNames } = schema;
        for (let left = typeof others === "object" ? size() : 0; left > 0; left--) {
          fields.unshift([String(value({ type: "string", ...propertyNames }, depth + 1)), others as Schema]);
        }
        return Object.fromEntries(fields.map(([name, it]) => [name, value(it, depth + 1)]));
      }
      default:
        return null;
    }
  };
  return Array.from({ length: count }, () => value(root, 0));
}

function merged(one: Schema, other: Schema): Schema {
  const properties = (one.properties || other.properties) && { ...one.properties, ...other.properties };
  return { ...one, ...other, properties, required: [...(one.required ?? []), ...(other.required ?? [])] };
}
