// The build that guides a search: it counts the user's regions, and notes what they compare.

import type * as ES from "estree";
import { Edits, HOOK, isComparison } from "./edits.ts";
import { isFunction, type Node, type Program, walk } from "./program.ts";

/** `javascript/coverage.rs` reads this. */
export interface Coverage {
  /** The file and the first line of each counter's region. */
  regions: [file: string, line: number][];
  /** `lines` has the counter of each piece of code, the first being that of the calls. */
  functions: { file: string; name: string; line: number; lines: [line: number, counter: number][] }[];
  /** As JSON spells them. */
  literals: string[];
}

const LOOP = /^(For|ForIn|ForOf|While|DoWhile)Statement$/;
/** What follows one of these may not run. */
const COMPOUND = /^(For|ForIn|ForOf|While|DoWhile|If|Switch|Try|Labeled|Block)Statement$/;

export function counted(program: Program): { code: string; coverage: Coverage } {
  const edits = new Edits(program);
  const [regions, functions, literals]: [Coverage["regions"], Coverage["functions"], string[]] = [[], [], []];
  let comparisons = 0;

  const visit = (node: Node, lines: [number, number][], outer: number): void => {
    const count = (place: ES.Node) => {
      regions.push([program.file(place), program.line(place)]);
      return regions.length - 1;
    };
    const tally = (counter: number) => `${HOOK}.counts[${counter}]++`;
    const branch = (arm: ES.Node) => {
      const counter = count(arm);
      if (/Statement$/.test(arm.type)) edits.inside(arm as ES.Statement, tally(counter));
      else edits.before(arm, tally(counter));
      visit(arm as Node, lines, counter);
    };
    const list = (statements: ES.Node[]) => {
      let counter = outer;
      for (const [index, statement] of statements.entries()) {
        if (index > 0 && COMPOUND.test(statements[index - 1].type)) {
          counter = count(statement);
          edits.before(statement, tally(counter));
        }
        visit(statement as Node, lines, counter);
      }
    };
    if (isFunction(node)) {
      const [counter, { file, line }] = [count(node), program.place(node)];
      const own: [number, number][] = [[line, counter]];
      functions.push({ file, line, name: program.names(node).join(".") || "(anonymous)", lines: own });
      edits.inside(node, `${HOOK}.spend(), ${tally(counter)}`);
      visit(node.body as Node, own, counter);
      return;
    }
    if (outer >= 0 && !/^(Block|Throw)Statement$/.test(node.type) && node.type !== "SwitchCase") {
      lines.push([program.line(node), outer]);
    }
    const parent = program.parent(node);
    if (isComparison(node)) edits.comparison(node, "compare", comparisons++);
    if (node.type === "Literal" && /^(number|string|bigint)$/.test(typeof node.value)) {
      literals.push(typeof node.value === "bigint" ? String(node.value) : JSON.stringify(node.value));
    } else if (node.type === "Identifier" && parent.type === "Property" && parent.key === node) {
      // A table's keys are what inputs name its rows by.
      literals.push(JSON.stringify(node.name));
    }
    if (node.type === "BlockStatement") list(node.body);
    if (node.type === "SwitchCase") list(node.consequent);
    if (/^(BlockStatement|SwitchCase|ThrowStatement)$/.test(node.type)) return;
    const arms = armsOf(node);
    if (LOOP.test(node.type)) edits.inside(arms[0] as ES.Statement, `${HOOK}.spend()`);
    walk(node, (child) => {
      if (child === node) return true;
      if (arms.includes(child)) branch(child);
      else visit(child, lines, outer);
      return false;
    });
  };

  for (const statement of program.statements) {
    if (program.isOwn(statement)) visit(statement, [], -1);
    else {
      // A dependency's loops count only towards the cost.
      walk(statement, (it) => {
        if (LOOP.test(it.type)) edits.inside(armsOf(it)[0] as ES.Statement, `${HOOK}.spend()`);
      });
    }
  }
  for (const it of functions) it.lines = [...new Map(it.lines.map((line) => [String(line), line])).values()];
  const code = edits.apply(regions.length, comparisons);
  return { code, coverage: { regions, functions, literals: [...new Set(literals)] } };
}

/** The parts of a node that do not run just as often as it does. */
function armsOf(node: ES.Node): ES.Node[] {
  if (node.type === "IfStatement" || node.type === "ConditionalExpression") {
    return node.alternate ? [node.consequent, node.alternate] : [node.consequent];
  }
  if (node.type === "LogicalExpression") return [node.right];
  if (node.type === "SwitchStatement") return node.cases;
  return LOOP.test(node.type) || node.type === "CatchClause" ? [(node as ES.WhileStatement).body] : [];
}
