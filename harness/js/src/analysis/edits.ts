// Adding calls to a program. No line moves, so its source map still gives the lines.

import type * as ES from "estree";
import { type FunctionNode, isFunction, type Node, type Program } from "./program.ts";

/** What instrumented code calls. It is one of the classes in `instruments/`. */
export const HOOK = "__driftless";

const COMPARISONS = ["<", "<=", ">", ">=", "===", "!==", "==", "!="];

export function isComparison(node: ES.Node): node is ES.BinaryExpression {
  return node.type === "BinaryExpression" && COMPARISONS.includes(node.operator);
}

interface Edit {
  at: number;
  /** Among those at one place: what ends there comes first, innermost first, and then what begins. */
  order: [begins: number, nesting: number, sequence: number];
  text: string;
  removes?: number;
}

export class Edits {
  private readonly edits: Edit[] = [];
  private readonly program: Program;

  constructor(program: Program) {
    this.program = program;
  }

  /** Of two around the same node, the earlier is the outer one. */
  around(node: ES.Node, before: string, after: string, sequence = this.edits.length): void {
    const { start, end } = node as Node;
    this.edits.push({ at: start, order: [1, -end, sequence], text: before });
    this.edits.push({ at: end, order: [0, -start, -sequence], text: after });
  }

  /** Makes an expression the last argument of a hook. */
  through(node: ES.Node, hook: string, ...first: (string | number)[]): void {
    const parent = this.program.parent(node);
    const label = parent.type === "Property" && parent.shorthand ? `${this.program.text(parent.key)}: ` : "";
    this.around(node, ` ${label}${HOOK}.${hook}(${first.map((it) => `${it}, `).join("")}(`, "))");
  }

  /** `code` is an expression, which runs just before a statement, a case or an expression. */
  before(node: ES.Node, code: string): void {
    const parent = this.program.parent(node);
    if (node.type === "SwitchCase") {
      const at = this.next(":", ((node.test as Node) ?? { end: (node as Node).start }).end) + 1;
      this.edits.push({ at, order: [0, 1, 0], text: ` ${code};` });
    } else if (!/Statement$|Declaration$/.test(node.type)) {
      this.around(node, ` (${code}, `, ")");
    } else if (parent.type === "LabeledStatement") {
      this.before(parent, code);
    } else if (/^(Program|BlockStatement|StaticBlock|SwitchCase)$/.test(parent.type)) {
      this.around(node, `${code}; `, "");
    } else {
      this.around(node, `{ ${code}; `, " }");
    }
  }

  /** Runs `code` as a function or a block begins. Only in a block may that be a statement. */
  inside(node: FunctionNode | ES.Statement, code: string): void {
    const body = (isFunction(node) ? node.body : node) as Node;
    if (body.type !== "BlockStatement") this.before(body, code);
    else this.edits.push({ at: body.start + 1, order: [0, 1, this.edits.length], text: ` ${code};` });
  }

  /** Lets a constant be assigned. */
  unfreeze(node: ES.VariableDeclaration): void {
    const at = (node as Node).start;
    if (node.kind === "const" && !this.edits.some((it) => it.at === at && it.removes)) {
      this.edits.push({ at, order: [1, 0, 0], text: "let", removes: 5 });
    }
  }

  /** Has a hook make the comparison, with the operator as its first argument. */
  comparison(node: ES.BinaryExpression, hook: string, number: number): void {
    const { operator, left } = node;
    this.around(node, ` ${HOOK}.${hook}("${operator}", ${number}, `, ")", Number.MAX_SAFE_INTEGER);
    const at = this.next(operator, (left as Node).end);
    this.edits.push({ at, order: [1, 0, 0], text: ",", removes: operator.length });
  }

  /** Where a mark is that only parentheses, `default` and comments may come before. */
  private next(mark: string, from: number): number {
    const filler = /(\s|\)|default|\/\*[\s\S]*?\*\/|\/\/.*)*/y;
    filler.lastIndex = from;
    filler.test(this.program.code);
    return this.program.code.indexOf(mark, filler.lastIndex);
  }

  /** `facts` are what the instrument is made with. */
  apply(...facts: unknown[]): string {
    const { code } = this.program;
    const edits = this.edits.sort(
      (a, b) => a.at - b.at || a.order[0] - b.order[0] || a.order[1] - b.order[1] || a.order[2] - b.order[2],
    );
    const instrument = `globalThis[Symbol.for("driftless.instrument")](...${JSON.stringify(facts)})`;
    let [result, done] = [`const ${HOOK} = ${instrument}; `, 0];
    for (const { at, text, removes = 0 } of edits) {
      result += code.slice(done, at) + text;
      done = Math.max(done, at + removes);
    }
    return result + code.slice(done);
  }
}
