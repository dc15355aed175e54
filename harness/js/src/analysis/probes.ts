// What compared cases must have done for a changed statement to count as exercised, and the probes that see it.

import type * as ES from "estree";
import { Edits, HOOK, isComparison } from "./edits.ts";
import type { Forms } from "./forms.ts";
import { isFunction, type Node, type Program, walk } from "./program.ts";
import type { Reach } from "./reach.ts";

/** As the core's `Goal`, with the probes of which one must be passed. */
export type Need = [goal: "Ran" | "Branch" | "Boundary" | "Callee" | "State", probes: number[]];

export class Probes {
  readonly edits: Edits;
  private readonly program: Program;
  private readonly forms: Forms;
  private readonly reach: Reach;
  private readonly placed = new Map<string, number>();
  private count = 0;

  constructor(forms: Forms, reach: Reach) {
    this.program = forms.program;
    this.forms = forms;
    this.reach = reach;
    this.edits = new Edits(forms.program);
  }

  /** Each place gets one probe of a kind, which has a number for each of its outcomes. */
  private probe(node: ES.Node, kind: string, place: (first: number) => void): number {
    const key = `${(node as Node).start} ${(node as Node).end} ${kind}`;
    if (!this.placed.has(key)) {
      this.placed.set(key, this.count);
      place(this.count);
      this.count += 3;
    }
    return this.placed.get(key) as number;
  }

  private through(node: ES.Node, hook: string): number {
    return this.probe(node, hook, (number) => this.edits.through(node, hook, number));
  }

  /** A probe that is passed whenever this node runs, or its function if it has no code of its own. */
  ran(node: Node): number[] {
    const { program, edits } = this;
    const code = (number: number) => `${HOOK}.pass(${number})`;
    const value = "key" in node ? (node.value as Node | null) : node;
    if (isFunction(value) && (node !== value || program.parent(value).type !== "ArrowFunctionExpression")) {
      return [this.probe(value, "inside", (number) => edits.inside(value, code(number)))];
    }
    if (node.type === "PropertyDefinition" && node.value) return [this.through(node.value, "value")];
    for (const at of program.around(node)) {
      const parent = program.parent(at);
      if (parent.type === "Program") break;
      const isStatement = /(Statement|Declaration|SwitchCase)$/.test(at.type) && at.type !== "BlockStatement";
      const isInHead = parent.type.startsWith("For") && (parent as ES.ForStatement).body !== at;
      const isResult =
        parent.type === "ArrowFunctionExpression" && parent.body === at && at.type !== "BlockStatement";
      if ((isStatement && !isInHead) || isResult)
        return [this.probe(at, "before", (number) => edits.before(at, code(number)))];
      if (at.type === "BlockStatement")
        return [this.probe(at, "inside", (number) => edits.inside(at, code(number)))];
    }
    return [];
  }

  /** `isNew` says whether the other revision lacks a part of its head, such as a call or a comparison. */
  needs(node: Node, isNew: (call: Node) => boolean): Need[] {
    const { nodes } = this.forms.split(node);
    const perturbed = this.perturbed(node);
    const needs: Need[] = [
      ["Ran", this.ran(node)],
      ...nodes.flatMap((it) => this.outcomes(it).filter(([goal]) => goal !== "Boundary" || isNew(it))),
    ];
    const callees = new Set(nodes.filter(isNew).flatMap((it) => this.reach.callees(it)));
    for (const callee of callees) {
      walk(callee, (it) => {
        for (const next of this.reach.callees(it)) callees.add(next);
        if (this.forms.isIdle(it)) return false;
        const branches = this.outcomes(it).filter(([goal]) => goal === "Branch");
        if (it.type === "SwitchCase") branches.push(["Branch", this.ran(it)]);
        needs.push(...branches.map(([, probes]): Need => ["Callee", probes]));
        return true;
      });
    }
    return [...needs, ...perturbed.map((it): Need => ["State", [it]])];
  }

  /** Each way that a condition can go. */
  private outcomes(node: Node): Need[] {
    const ways = (first: number): Need[] => [
      ["Branch", [first]],
      ["Branch", [first + 1]],
    ];
    if (isComparison(node)) {
      const first = this.probe(node, "compare", (number) => this.edits.comparison(node, "compare", number));
      return /^[<>]/.test(node.operator) ? [...ways(first), ["Boundary", [first + 2]]] : ways(first);
    }
    const parent = this.program.parent(node);
    if (parent.type === "LogicalExpression" && parent.left === node && parent.operator === "??") {
      return ways(this.through(node, "isGiven"));
    }
    return this.decides(node) && node.type !== "LogicalExpression" && node.type !== "Literal"
      ? ways(this.through(node, "test"))
      : [];
  }

  private decides(node: Node): boolean {
    const parent = this.program.parent(node);
    if (parent.type === "LogicalExpression") return parent.left === node || this.decides(parent);
    if (parent.type === "UnaryExpression")
      return parent.operator === "!" && node.type === "LogicalExpression";
    return parent.type !== "SwitchCase" && "test" in parent && parent.test === node;
  }

  /** The probes that spoil what a statement computes. One that only steers others has none. */
  private perturbed(node: Node): number[] {
    const value = (it: ES.Node | null | undefined) =>
      it && !isFunction(it) ? [this.through(it, "value")] : [];
    const skip = (it: ES.Node) => [
      this.probe(it, "skip", (number) => this.edits.around(it, ` ${HOOK}.skip(${number}) || (`, ")")),
    ];
    const parent = this.program.parent(node);
    if (parent.type === "ArrowFunctionExpression" && parent.body === node) {
      // Its result may be all that it is for, or of no use at all.
      return /^(Assignment|Update)Expression$/.test(node.type) ? skip(node) : value(node);
    }
    switch (node.type) {
      case "ExpressionStatement":
        return skip(node.expression);
      case "VariableDeclaration":
        return node.declarations.flatMap((it) => value(it.init));
      case "ReturnStatement":
        return value(node.argument);
      case "PropertyDefinition":
        return value(node.value);
      case "SwitchStatement":
        return value(node.discriminant);
      case "ForInStatement":
      case "ForOfStatement":
        return [this.through(node.right, "none")];
      case "IfStatement":
        return [this.through(node.test, "flip")];
      case "ForStatement":
      case "WhileStatement":
      case "DoWhileStatement":
        return node.test ? [this.through(node.test, "none")] : [];
      default:
        return [];
    }
  }
}
