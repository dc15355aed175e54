import assert from "node:assert/strict";
import { test } from "node:test";
import { source } from "./support.mjs";

/** @type {typeof import("../src/schema.ts")} */
const { samples } = await source("schema.ts");

test("samples keep to a schema, and meet each of its variants and edges", () => {
  const count = { type: "integer", exclusiveMinimum: 0, maximum: 3 };
  const buy = { properties: { buy: { $ref: "#/$defs/kind" }, count }, required: ["buy", "count"] };
  const schema = { oneOf: [{ const: "dig" }, buy], $defs: { kind: { enum: ["axe", "bow"] } } };
  const buys = ["axe", "bow"].flatMap((buy) => [1, 2, 3].map((count) => ({ buy, count })));
  const texts = (/** @type {unknown[]} */ all) => new Set(all.map((it) => JSON.stringify(it)));
  assert.deepEqual(texts(samples(schema, 1, 400)), texts(["dig", ...buys]));
});

test("a schema that refers to itself still ends", () => {
  const schema = { type: "object", properties: { next: { $ref: "#" } }, required: ["next"] };
  assert.equal(samples(schema, 1, 5).length, 5);
});
