// Which parts of two revisions are each other's, and where they differ.
//
// Any pairing is sound, since all that is paired is compared and all else is a change. A good one only
// keeps renames and moves from being listed.

import type * as ES from "estree";
import type { Forms } from "./forms.ts";
import { isFunction, type Node, type Variable } from "./program.ts";

/** The release's, and the working tree's. */
export type Both<T> = [T, T];

/** Two statements whose heads differ, or one that only one revision has. */
export type Hunk = Both<Node | undefined>;

export function both<T, U>([old, now]: Both<T>, map: (it: T, side: 0 | 1) => U): Both<U> {
  return [map(old, 0), map(now, 1)];
}

/** Pairs what has equal keys, by each key in turn. What is left comes last, alone. */
function paired<T>(
  lists: Both<T[]>,
  keys: ((it: T, side: 0 | 1) => string | undefined)[],
): Both<T | undefined>[] {
  const pairs: Both<T | undefined>[] = [];
  let [old, now] = lists;
  for (const key of keys) {
    const waiting = new Map<string | undefined, T[]>();
    for (const it of old) waiting.set(key(it, 0), [...(waiting.get(key(it, 0)) ?? []), it]);
    waiting.delete(undefined);
    const taken = new Set<T>();
    for (const it of now) {
      const other = waiting.get(key(it, 1))?.shift();
      if (other !== undefined) pairs.push([other, it]);
      if (other !== undefined) taken.add(other).add(it);
    }
    [old, now] = both([old, now], (list) => list.filter((it) => !taken.has(it)));
  }
  return [
    ...pairs,
    ...old.map((it): Both<T | undefined> => [it, undefined]),
    ...now.map((it): Both<T | undefined> => [undefined, it]),
  ];
}

/** As `paired`, but nothing changes places: it takes a longest common subsequence by each key in turn. */
function aligned([old, now]: Both<Node[]>, keys: ((it: Node, side: 0 | 1) => string)[]): Hunk[] {
  if (keys.length === 0 || old.length === 0 || now.length === 0) {
    return [...old.map((it): Hunk => [it, undefined]), ...now.map((it): Hunk => [undefined, it])];
  }
  const [a, b] = both([old, now], (list, side) => list.map((it) => keys[0](it, side)));
  if (a.length === b.length && a.every((it, at) => it === b[at])) return old.map((it, at) => [it, now[at]]);
  const longest = Array.from({ length: a.length + 1 }, () => new Uint32Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      longest[i][j] =
        a[i] === b[j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  const pairs: Hunk[] = [];
  let [i, j, doneI, doneJ] = [0, 0, 0, 0];
  while (i < a.length && j < b.length) {
    if (a[i] === b[j]) {
      pairs.push(...aligned([old.slice(doneI, i), now.slice(doneJ, j)], keys.slice(1)), [old[i], now[j]]);
      [doneI, doneJ] = [++i, ++j];
    } else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  }
  return [...pairs, ...aligned([old.slice(doneI), now.slice(doneJ)], keys.slice(1))];
}

export class Pairs {
  /** Of the statements and the declarators at the top level. A constant function stands for its declarator. */
  readonly units: Hunk[];
  private readonly forms: Both<Forms>;
  private labels = 0;

  constructor(forms: Both<Forms>) {
    this.forms = forms;
    const units = both(forms, unitsOf);
    const name = (it: Variable, side: 0 | 1) => forms[side].program.originalName(it.identifiers[0]);
    const unitOf = (it: Variable, side: 0 | 1) => units[side].named.get(it) ?? (it.defs[0].node as Node);
    const shapes = new Map<Variable, string>();
    const shape = (it: Variable, side: 0 | 1) => {
      if (!shapes.has(it)) shapes.set(it, forms[side].shape(unitOf(it, side)));
      return shapes.get(it) as string;
    };
    const place = (it: Variable, side: 0 | 1) =>
      `${forms[side].program.file(it.defs[0].node as Node)} ${name(it, side)}`;
    const variables = paired(
      both(forms, (it) => it.program.variables),
      [
        (it, side) => place(it, side) + shape(it, side),
        place,
        (it, side) => name(it, side) + shape(it, side),
        // Two constants that only share a value are not each other's.
        (it, side) => (forms[side].valueOf(it) === undefined ? shape(it, side) : undefined),
        name,
      ],
    );
    this.label(variables);
    const named = variables.map((pair) => both(pair, (it, side) => it && units[side].named.get(it)));
    const others = paired(
      both(units, (it) => it.others),
      [(it, side) => forms[side].shape(it), (it, side) => forms[side].program.file(it) + it.type],
    );
    this.units = [...named, ...others].filter((it) => it[0] || it[1]);
    for (const [old, now] of this.units) if (old && now) this.labelLocals([old, now]);
  }

  private label(pairs: Both<Variable | undefined>[]): void {
    for (const [old, now] of pairs) {
      if (!old || !now) continue;
      const label = `${this.forms[0].program.originalName(old.identifiers[0])}#${this.labels++}`;
      this.forms[0].labels.set(old, label);
      this.forms[1].labels.set(now, label);
    }
  }

  private labelLocals(units: Both<Node>): void {
    const { forms } = this;
    const nodes: Both<Node[]> = [[], []];
    const shapes = both(units, (it, side) => forms[side].shape(it, nodes[side]));
    const locals = both(nodes, (all, side) => {
      const variables = new Set(all.flatMap((it) => forms[side].program.variable(it) ?? []));
      return [...variables].filter((it) => it.scope.type !== "module" && it.identifiers.length > 0);
    });
    const isAlike = shapes[0] === shapes[1] && locals[0].length === locals[1].length;
    const name = (it: Variable, side: 0 | 1) => forms[side].program.originalName(it.identifiers[0]);
    const owner = (it: Variable, side: 0 | 1) =>
      forms[side].program.names(it.identifiers[0]).slice(1).join(".");
    const kind = (it: Variable, side: 0 | 1) =>
      forms[side].valueOf(it) === undefined ? `${owner(it, side)} ${it.defs[0].type}` : undefined;
    const shape = (it: Variable, side: 0 | 1) =>
      kind(it, side) && kind(it, side) + forms[side].shape(it.defs[0].node as Node);
    const keys = [(it: Variable, side: 0 | 1) => `${owner(it, side)} ${name(it, side)}`, shape, kind];
    this.label(paired(locals, isAlike ? [() => ""] : keys));
  }

  /** The innermost statements that differ. */
  hunks(pair: Hunk): Hunk[] {
    const { forms } = this;
    const [old, now] = both(pair, (it, side) => it && forms[side].split(it));
    if (pair[0] && pair[1] && forms[0].whole(pair[0]) === forms[1].whole(pair[1])) return [];
    const keys: ((it: Node, side: 0 | 1) => string)[] = [
      (it, side) => forms[side].whole(it),
      (it, side) => forms[side].split(it).head,
      (it, side) => forms[side].split(it).outline,
      (it) => it.type,
    ];
    const [a, b] = [old?.bodies ?? [], now?.bodies ?? []];
    const lists: Both<Node[]>[] = Array.from({ length: Math.max(a.length, b.length) }, (_, at) => [
      a[at] ?? [],
      b[at] ?? [],
    ]);
    const inner = lists.flatMap((it) => aligned(it, keys)).flatMap((it) => this.hunks(it));
    return old?.head === now?.head ? inner : [pair, ...inner];
  }
}

function unitsOf(forms: Forms): { named: Map<Variable, Node>; others: Node[] } {
  const [named, others, { program }] = [new Map<Variable, Node>(), [] as Node[], forms];
  const parts = (it: Node) => (it.type === "VariableDeclaration" ? (it.declarations as Node[]) : [it]);
  for (const node of program.statements.flatMap(parts)) {
    const variable = "id" in node && node.id ? program.variable(node.id as ES.Node) : undefined;
    const value = program.constant(variable);
    if (variable && !named.has(variable)) named.set(variable, isFunction(value) ? value : node);
    else if (!forms.isIdle(node)) others.push(node);
  }
  return { named, others };
}
