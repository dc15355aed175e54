// What code can call, and which simulations can get to it.

import type * as ES from "estree";
import { literal } from "./forms.ts";
import { isFunction, keyOf, type Node, type Program, type Variable, walk } from "./program.ts";

export interface Users {
  named: string[];
  has_others: boolean;
}

export class Reach {
  private readonly program: Program;
  /** The user's own, by their names. */
  private readonly methods = new Map<string, Node[]>();
  /** The object of each simulation whose name is spelt out. */
  private readonly simulations = new Map<Node, string>();
  /** The top-level statements that each reaches. Those that are reached otherwise are under `undefined`. */
  private readonly reached = new Map<string | undefined, Set<Node>>();

  constructor(program: Program) {
    this.program = program;
    for (const statement of program.statements.filter((it) => program.isOwn(it)))
      walk(statement, (it) => this.index(it));
    const roots = program.statements.filter(
      (it) => !/^(Function|Class|Variable)Declaration$/.test(it.type) || this.runsCode(it),
    );
    this.reached.set(undefined, this.from(roots, roots));
    for (const [node, name] of this.simulations) this.reached.set(name, this.from([node], []));
  }

  private index(node: Node): void {
    const parent = this.program.parent(node);
    const name = isFunction(node)
      ? keyOf(parent.type === "AssignmentExpression" ? parent.left : parent)
      : undefined;
    if (name !== undefined) this.methods.set(name, [...(this.methods.get(name) ?? []), node]);
    if (node.type !== "ObjectExpression" || this.program.functionAround(node)) return;
    const field = (key: string) =>
      (node.properties.find((it) => keyOf(it) === key) as ES.Property | undefined)?.value;
    const given = field("name");
    const text = given && literal(this.program.constant(this.program.variable(given)) ?? given);
    if (field("rules") && field("start") && text?.startsWith('"'))
      this.simulations.set(node, JSON.parse(text));
  }

  private from(starts: Node[], known: Node[]): Set<Node> {
    const [found, waiting] = [new Set(known), [...starts]];
    for (const start of waiting) {
      walk(start, (it) => {
        const variable = this.program.variable(it);
        for (const { node } of variable?.scope.type === "module" ? variable.defs : []) {
          const statement = this.topOf(node as Node);
          if (!found.has(statement)) waiting.push(statement);
          found.add(statement);
        }
        return it === start || known.length === 0 || !this.simulations.has(it);
      });
    }
    return found;
  }

  private topOf(node: Node): Node {
    return [...this.program.around(node)].at(-2) as Node;
  }

  users(node: Node): Users {
    const own = [...this.program.around(node)].find((it) => this.simulations.has(it));
    const statement = this.topOf(node);
    const names = [...this.reached].filter(([, all]) => all.has(statement)).map(([name]) => name);
    const named = names.filter((it) => it !== undefined);
    if (own) return { named: [this.simulations.get(own) as string, ...named], has_others: false };
    return { named, has_others: names.includes(undefined) };
  }

  /** The user's functions that this node may stand for. */
  callees(node: Node): Node[] {
    if (node.type === "MemberExpression") return this.methods.get(keyOf(node) ?? "") ?? [];
    const variable = this.program.variable(node);
    const value = variable?.identifiers[0] === node ? undefined : this.program.constant(variable);
    if (!value || !this.program.isOwn(value)) return [];
    if (value.type !== "ClassExpression" && value.type !== "ClassDeclaration")
      return isFunction(value) ? [value] : [];
    return value.body.body
      .filter((it) => keyOf(it) === "constructor")
      .map((it) => (it as ES.MethodDefinition).value as Node);
  }

  /** Whether a variable is a module's, and holds neither a function nor a class. */
  isData(variable: Variable | undefined): boolean {
    const isCode = /Function|Class/.test(this.program.constant(variable)?.type ?? "");
    return variable?.scope.type === "module" && variable.defs[0].type === "Variable" && !isCode;
  }

  /** Whether loading a top-level statement may change something other than what it declares. */
  runsCode(statement: Node): boolean {
    const isInert = (callee: ES.Node) =>
      /^(Math\.(?!random)\w+|Object\.freeze|Symbol|BigInt|Map|Set|Weak\w+|\w*Array)$/.test(
        this.program.text(callee),
      );
    return this.atLoad(statement).some((it) =>
      it.type === "CallExpression" || it.type === "NewExpression"
        ? !isInert(it.callee)
        : /^(Assignment|Update|Await)Expression$/.test(it.type),
    );
  }

  /** Whether loading it reads a module's object or variable, which other code may have changed. */
  readsData(statement: Node): boolean {
    return this.atLoad(statement).some((it) => {
      const variable = this.program.variable(it);
      return (
        this.isData(variable) &&
        variable?.identifiers[0] !== it &&
        literal(this.program.constant(variable)) === undefined
      );
    });
  }

  private atLoad(statement: Node): Node[] {
    const nodes: Node[] = [];
    walk(
      statement,
      (it) => !isFunction(it) && !(it.type === "PropertyDefinition" && !it.static) && nodes.push(it),
    );
    return nodes;
  }
}
