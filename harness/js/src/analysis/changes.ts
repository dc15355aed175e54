// What differs between a release's bundle and the working tree's. `javascript/changes.rs` reads the result.

import type * as ES from "estree";
import { isComparison } from "./edits.ts";
import { Forms, hash, literal } from "./forms.ts";
import { type Both, both, type Hunk, Pairs } from "./pairs.ts";
import { type Need, Probes } from "./probes.ts";
import { isFunction, keyOf, type Node, type Program, type Variable } from "./program.ts";
import { Reach, type Users } from "./reach.ts";

/** As the core's `ChangeKind`, in its order. */
const KINDS = ["Code", "Dependency", "Source", "Limit", "Value"] as const;
type Kind = (typeof KINDS)[number];

export interface Change {
  kind: Kind;
  file: string;
  line: number;
  /** What it is in, the outermost first. */
  names: string[];
  within: [file: string, first: number, last: number][];
  is_removed: boolean;
  key: string;
  users: Users;
  /** Of the release, and of the working tree. */
  needs: Both<Need[]>;
}

/** A value, or something that matters only for some operands. */
type Mark = [kind: "Value" | "Limit", text: string];

/** Loops and guards come and go with these, and their boundaries have probes. */
const ORDINARY = new Set(["0", "1", "true", "false", "null"]);
const WITH_EDGES = /^([|&^~%]|<<|>>>?|\?\?)=?$|^[=!]=$/;
const PLAIN_CALLS =
  /^(forEach|map|filter|some|every|reduce|includes|push|get|set|has|add|delete|entries|keys|values|Map|Set|\w*Error)$/;

class Comparison {
  readonly forms: Both<Forms>;
  readonly reach: Both<Reach>;
  readonly probes: Both<Probes>;
  readonly pairs: Pairs;

  constructor(programs: Both<Program>) {
    this.forms = both(programs, (it, side) => new Forms(it, side ? "new" : "old"));
    this.reach = both(programs, (it) => new Reach(it));
    this.probes = both(this.forms, (it, side) => new Probes(it, this.reach[side]));
    this.pairs = new Pairs(this.forms);
  }

  changes(): { changes: Change[]; literals: string[] } {
    const { forms, reach, pairs } = this;
    const counts = (it: Node | undefined, side: 0 | 1) =>
      it && !forms[side].isInlined(it) && !forms[side].isLogger(it) && !forms[side].isIdle(it);
    const units = pairs.units.filter((it) => counts(it[0], 0) || counts(it[1], 1));
    const isOwn = (unit: Hunk) =>
      both(unit, (it, side) => it && forms[side].program.isOwn(it)).includes(true);
    const hunks = units.filter(isOwn).flatMap((it) => pairs.hunks(it));
    const heads = hunks.map((hunk) => both(hunk, (it, side) => (it ? forms[side].split(it).nodes : [])));
    const marks = heads.map((it) =>
      both(it, (nodes, side) => nodes.flatMap((node) => this.marks(node, side))),
    );

    // Code may move with its values, so they are counted over all that differs.
    const balance = new Map<string, number>();
    for (const [old, now] of marks) {
      for (const [, text] of old) balance.set(text, (balance.get(text) ?? 0) - 1);
      for (const [, text] of now) balance.set(text, (balance.get(text) ?? 0) + 1);
    }
    const literals = new Set<string>();
    const own = hunks.map((hunk, at) => {
      const [old, now] = marks[at];
      const times = (list: Mark[], text: string) => list.filter((it) => it[1] === text).length;
      const moved = [...old, ...now].filter(([, text]) => times(old, text) !== times(now, text));
      const outlines = both(hunk, (it, side) => it && forms[side].split(it).outline);
      const isRevalued = outlines[0] === outlines[1] && String(old) !== String(now);
      const kinds = moved
        .filter(([, text]) => balance.get(text) !== 0 && !ORDINARY.has(text))
        .map((it) => it[0]);
      for (const [kind, text] of [...old, ...now]) if (kind === "Value") literals.add(text);
      const isAtLoad = both(hunk, (it, side) => it && this.isAtLoad(it, side)).includes(true);
      return this.change(hunk, isAtLoad || isRevalued ? "Value" : greatest(kinds), heads[at]);
    });

    const dependencies = units.filter((unit) => {
      if (isOwn(unit)) return false;
      // What only one revision uses of a package follows from a change that is listed itself.
      if (!unit[0] || !unit[1])
        return both(unit, (it, side) => it && reach[side].runsCode(it)).includes(true);
      return forms[0].whole(unit[0]) !== forms[1].whole(unit[1]);
    });
    const packages = dependencies.map((unit) => {
      const change = this.change(unit, "Dependency");
      const file = /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(change.file)?.[0] ?? change.file;
      return {
        ...change,
        file,
        line: 0,
        names: [],
        within: [],
        is_removed: false,
        users: { named: [], has_others: true },
      };
    });
    const reordered = this.reordered(units.filter(isOwn)).map((it) => this.change(it, "Source"));
    return { changes: byLine([...own, ...packages, ...reordered]), literals: [...literals] };
  }

  private isAtLoad(node: Node, side: 0 | 1): boolean {
    const { program } = this.forms[side];
    const isCode = (it: Node) => isFunction(it) || (it.type === "PropertyDefinition" && !it.static);
    const isClass = node.type === "VariableDeclarator" && node.init?.type === "ClassExpression";
    return (
      !isClass &&
      !("key" in node && isFunction(node.value as Node)) &&
      ![...program.around(node)].some(isCode)
    );
  }

  private marks(node: Node, side: 0 | 1): Mark[] {
    const [forms, reach] = [this.forms[side], this.reach[side]];
    const { program } = forms;
    const variable = program.variable(node);
    const value = literal(node) ?? (variable?.identifiers[0] === node ? undefined : forms.valueOf(variable));
    if (value !== undefined) return [["Value", value]];
    if (
      variable &&
      reach.isData(variable) &&
      program.constant(variable) &&
      variable.identifiers[0] !== node
    ) {
      const outer = [...program.around(node)].slice(1);
      const steps = outer
        .slice(
          0,
          outer.findIndex((it) => it.type !== "MemberExpression"),
        )
        .map(keyOf);
      return [["Value", [forms.labels.get(variable) ?? variable.name, ...steps].join(".")]];
    }
    if ("optional" in node && node.optional) return [["Limit", "?."]];
    if ("operator" in node && WITH_EDGES.test(node.operator)) return [["Limit", node.operator]];
    if (node.type === "AssignmentPattern" || node.type === "CatchClause") return [["Limit", node.type]];
    if (node.type !== "CallExpression" && node.type !== "NewExpression") return [];
    const callee = node.callee as Node;
    const called = program.variable(callee);
    const isOwn =
      reach.callees(callee).length > 0 ||
      callee.type === "Super" ||
      (called && program.isOwn(called.identifiers[0]));
    const name = keyOf(callee) ?? (called && forms.labels.get(called)) ?? program.text(callee);
    return isOwn || PLAIN_CALLS.test(name) ? [] : [["Limit", `${name}()`]];
  }

  /** `heads` are given if it may be exercised. */
  private change(hunk: Hunk, kind: Kind, heads?: Both<Node[]>): Change {
    const side = hunk[1] ? 1 : 0;
    const [node, { program }] = [hunk[side] as Node, this.forms[side]];
    const label = (it: Node, of: 0 | 1) => {
      const forms = this.forms[of];
      return isComparison(it)
        ? forms.split(it).head
        : (keyOf(it) ?? forms.labels.get(forms.program.variable(it) as Variable));
    };
    const needs = both(hunk, (it, of): Need[] => {
      if (!it || !heads) return [];
      if (kind !== "Code") return [["Ran", this.uses(it, of).flatMap((use) => this.probes[of].ran(use))]];
      const known = new Set(heads[1 - of].map((other) => label(other, (1 - of) as 0 | 1)));
      return this.probes[of].needs(
        it,
        (call) => label(call, of) === undefined || !known.has(label(call, of)),
      );
    });
    const span = (it: Node): Change["within"][0] => {
      const outer = [...program.around(it)].findLast(isFunction) ?? it;
      return [program.file(outer), program.line(outer), program.line(outer, "end")];
    };
    const forms = both(
      hunk,
      (it, of) => it && (heads ? this.forms[of].split(it).head : this.forms[of].shape(it)),
    );
    const users = both(hunk, (it, of) => (it ? this.reach[of].users(it) : { named: [], has_others: false }));
    const names = program.names("key" in node && node.value ? (node.value as Node) : node);
    return {
      kind,
      file: program.file(node),
      line: program.line(node),
      names,
      within: (heads ? this.uses(node, side) : [node]).map(span),
      is_removed: side === 0,
      // The numbers in labels follow from all else that has changed.
      key: hash(`${names.at(-1)} ${forms}`.replace(/#\d+>/g, ">")),
      users: { named: users.flatMap((it) => it.named), has_others: users.some((it) => it.has_others) },
      needs,
    };
  }

  /** Where a statement takes effect: for a module's constant, in the code that reads it. */
  private uses(node: Node, side: 0 | 1): Node[] {
    const { program } = this.forms[side];
    const variable = node.type === "VariableDeclarator" ? program.variable(node.id) : undefined;
    const reads = variable?.references
      .filter((it) => it.isRead())
      .map((it) => it.identifier as ES.Node as Node);
    return reads?.length ? reads : [node];
  }

  /** What now loads before something that it followed, where one may affect the other. */
  private reordered(units: Hunk[]): Hunk[] {
    const [reach, all] = [this.reach[1], units.filter((it) => it[0] && it[1]) as Both<Node>[]];
    const active = new Set(all.filter((it) => reach.runsCode(it[1])));
    const affected = all.filter((it) => active.has(it) || reach.readsData(it[1]));
    const overtakes = (a: Both<Node>, b: Both<Node>) => a[0].start > b[0].start && a[1].start < b[1].start;
    return affected.filter((a) => affected.some((b) => (active.has(a) || active.has(b)) && overtakes(a, b)));
  }
}

function greatest(kinds: Kind[]): Kind {
  return KINDS.findLast((it) => kinds.includes(it)) ?? "Code";
}

function byLine(changes: Change[]): Change[] {
  const lines = new Map<string, Change>();
  for (const change of changes) {
    const place = [change.file, change.line, change.is_removed].join();
    const other = lines.get(place);
    lines.set(
      place,
      !other
        ? change
        : {
            ...other,
            kind: greatest([other.kind, change.kind]),
            within: [...other.within, ...change.within],
            key: hash(other.key + change.key),
            users: {
              named: [...other.users.named, ...change.users.named],
              has_others: other.users.has_others || change.users.has_others,
            },
            needs: both(other.needs, (it, side) => [...it, ...change.needs[side]]),
          },
    );
  }
  return [...lines.values()];
}

/** With the code of both revisions, which has the probes that the needs name. */
export function compare(programs: Both<Program>) {
  const comparison = new Comparison(programs);
  return { ...comparison.changes(), probed: both(comparison.probes, (it) => it.edits.apply()) };
}
