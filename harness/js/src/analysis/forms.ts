// Normal forms of statements: without names, layout, log lines and the texts of errors.
//
// A statement is a head, and the lists of statements inside it. So a change belongs to the innermost one.

import { createHash } from "node:crypto";
import type * as ES from "estree";
import {
  children,
  isFunction,
  isNode,
  keyOf,
  type Node,
  type Program,
  type Variable,
  walk,
} from "./program.ts";

export interface Split {
  head: string;
  /** The same without its names and values. */
  outline: string;
  /** All that is in the head. */
  nodes: Node[];
  bodies: Node[][];
}

const SPELLING = new Set(["type", "start", "end", "loc", "range", "raw", "shorthand", "method", "directive"]);
const FORMATS =
  /^(String|Number|JSON\.stringify|Math\.(?!random)\w+)$|\.(toFixed|toString|join|pad(Start|End))$/;

export function hash(text: string): string {
  return createHash("sha1").update(text).digest("base64");
}

/** The text of a number, a string or the like. */
export function literal(node: ES.Node | undefined): string | undefined {
  if (node?.type === "UnaryExpression" && node.operator === "-" && node.argument.type === "Literal") {
    return `-${literal(node.argument)}`;
  }
  if (node?.type === "TemplateElement") return JSON.stringify(node.value.raw);
  if (node?.type !== "Literal") return undefined;
  if ("regex" in node || "bigint" in node) return node.raw;
  return typeof node.value === "string" ? JSON.stringify(node.value) : String(node.value);
}

export class Forms {
  readonly program: Program;
  /** A variable has the label of its counterpart in the other revision. All are set before `split`. */
  readonly labels = new Map<Variable, string>();
  private readonly side: string;
  private readonly wholes = new Map<Node, string>();
  private readonly idle = new Map<ES.Node, boolean>();
  private readonly readsErrors: boolean;
  /** Whether a class's name may reach the state. */
  private readonly readsNames: boolean;

  constructor(program: Program, side: string) {
    this.program = program;
    this.side = side;
    this.readsNames = /\bconstructor\.name\b/.test(program.code);
    const caught: Variable[] = [];
    for (const statement of program.statements.filter((it) => program.isOwn(it))) {
      walk(statement, (it) => {
        const variable = it.type === "CatchClause" && it.param && program.variable(it.param);
        if (variable) caught.push(variable);
      });
    }
    this.readsErrors = true;
    this.readsErrors = caught.some((it) => !this.isOnlyLogged(it));
    this.idle.clear();
  }

  /** The value of a constant that holds a literal. */
  valueOf(variable: Variable | undefined): string | undefined {
    const value = this.program.constant(variable);
    return value && "regex" in value ? undefined : literal(value);
  }

  split(node: Node): Split {
    const [nodes, bodies]: [Node[], Node[][]] = [[], []];
    const name = (variable: Variable) =>
      this.labels.get(variable) ?? this.valueOf(variable) ?? `${this.side}:${variable.name}`;
    const kept = (list: Node[]) => list.filter((it) => !this.isInlined(it));
    const head = this.print(node, name, (list) => String(bodies.push(kept(list))), nodes);
    return { head, outline: this.print(node, undefined, () => "", []), nodes, bodies };
  }

  whole(node: Node): string {
    if (!this.wholes.has(node)) {
      const { head, bodies } = this.split(node);
      this.wholes.set(
        node,
        hash([head, ...bodies.map((list) => list.map((it) => this.whole(it)))].join("|")),
      );
    }
    return this.wholes.get(node) as string;
  }

  /** The whole without its variables, by which those are matched. `seen` gets its nodes in a normal order. */
  shape(node: Node, seen: Node[] = []): string {
    const body = (list: Node[]) => list.map((it) => this.shape(it, seen)).join();
    return hash(this.print(node, () => "_", body, seen));
  }

  /** A constant that only one revision has stands for its value, wherever it is used. */
  isInlined(node: Node): boolean {
    if (node.type === "VariableDeclaration")
      return node.declarations.every((it) => this.isInlined(it as Node));
    const variable = node.type === "VariableDeclarator" ? this.program.variable(node.id) : undefined;
    return variable !== undefined && !this.labels.has(variable) && this.valueOf(variable) !== undefined;
  }

  /** Without `name`, values are left out too. */
  private print(
    root: Node,
    name: ((it: Variable) => string) | undefined,
    body: (list: Node[]) => string,
    seen: Node[],
  ): string {
    const { program } = this;
    const hole = (list: ES.Node[]) => `{${body((list as Node[]).filter((it) => !this.isIdle(it)))}}`;
    const part = (owner: Node, key: string, value: unknown): string => {
      if (Array.isArray(value)) {
        if (key === "arguments" && this.isErrorText(owner)) return "";
        if (key === "properties" && owner.type === "ObjectExpression") {
          const isMethod = (it: ES.Property) => isFunction(it.value) && keyOf(it) !== undefined;
          const methods = value.some((it) => it.type === "SpreadElement") ? [] : value.filter(isMethod);
          return `${value.filter((it) => !methods.includes(it)).map(print)}${hole(methods)}`;
        }
        if (owner.type === "ClassBody") return hole(inOrder(value));
        const isList = key === "body" || key === "cases" || key === "consequent";
        return isList ? hole(value) : `[${value.map((it) => it && print(it))}]`;
      }
      if (!isNode(value)) return key === "kind" && value === "const" ? "let" : String(value);
      if ((key === "key" || key === "property") && keyOf(owner) !== undefined) return `.${keyOf(owner)}`;
      if (value.type === "BlockStatement") return hole(value.body);
      const isBody =
        key === "body" ? value.type !== "ClassBody" : owner.type === "IfStatement" && key !== "test";
      return isBody ? hole([value]) : print(value);
    };
    const print = (node: Node): string => {
      seen.push(node);
      const [variable, value] = [program.variable(node), literal(node)];
      if (variable || value !== undefined) return name ? `<${variable ? name(variable) : value}>` : "_";
      if (node.type === "ImportSpecifier")
        return `${program.text(node.imported)} as ${print(node.local as Node)}`;
      if (isFunction(node)) {
        const isLexical =
          node.type === "ArrowFunctionExpression" && /\b(this|arguments)\b/.test(program.text(node));
        const id =
          "id" in node && node.id && program.parent(node).type !== "Program" ? print(node.id as Node) : "";
        const kind = [isLexical, node.async, node.generator, id];
        return `function(${kind};${node.params.map((it) => print(it as Node))})${part(node, "body", node.body)}`;
      }
      const fields = Object.entries(node).filter(([key]) => !SPELLING.has(key) && key !== "computed");
      const isNamed = this.readsNames && node.type.startsWith("Class") && node.type !== "ClassBody";
      return `${node.type}(${isNamed ? program.names(node) : ""}${fields.map(([key, it]) => part(node, key, it))})`;
    };
    const parent = program.parent(root);
    return parent.type === "ArrowFunctionExpression" && parent.body === root
      ? `ReturnStatement(${print(root)})`
      : print(root);
  }

  /** Whether a statement does nothing but log. */
  isIdle(node: ES.Node): boolean {
    if (!this.idle.has(node)) {
      this.idle.set(node, false);
      this.idle.set(node, this.looksIdle(node));
    }
    return this.idle.get(node) as boolean;
  }

  private looksIdle(node: ES.Node): boolean {
    switch (node.type) {
      case "EmptyStatement":
      case "DebuggerStatement":
        return true;
      case "BlockStatement":
        return node.body.every((it) => this.isIdle(it));
      case "ExpressionStatement":
        return this.isIdle(node.expression);
      case "IfStatement":
        return (
          this.isHarmless(node.test) &&
          this.isIdle(node.consequent) &&
          (!node.alternate || this.isIdle(node.alternate))
        );
      case "VariableDeclaration":
        return node.declarations.every((it) => this.isIdle(it));
      case "VariableDeclarator": {
        const variable = this.program.variable(node.id);
        const value = this.program.constant(variable);
        return value !== undefined && this.isHarmless(value) && this.isOnlyLogged(variable as Variable);
      }
      case "CallExpression": {
        const { callee } = node;
        const isConsole =
          callee.type === "MemberExpression" && this.program.text(callee.object) === "console";
        const own = this.program.constant(this.program.variable(callee));
        return (
          (isConsole || (own !== undefined && this.isLogger(own))) &&
          node.arguments.every((it) => this.isHarmless(it))
        );
      }
      default:
        return false;
    }
  }

  isLogger(node: Node): boolean {
    return isFunction(node) && node.params.every((it) => this.isHarmless(it)) && this.isIdle(node.body);
  }

  private isOnlyLogged(variable: Variable): boolean {
    const isLog = (it: Node) => (it.type === "CallExpression" && this.isIdle(it)) || this.isErrorText(it);
    const reads = variable.references.filter((it) => it.isRead());
    return reads.every((it) => [...this.program.around(it.identifier as ES.Node)].some(isLog));
  }

  private isErrorText(node: Node): boolean {
    if (node.type !== "NewExpression" || this.readsErrors) return false;
    const isBuiltIn =
      !this.program.variable(node.callee) && /^\w*Error$/.test(this.program.text(node.callee));
    return isBuiltIn && node.arguments.every((it) => this.isHarmless(it));
  }

  /** Whether it only reads and formats. */
  private isHarmless(node: ES.Node): boolean {
    if (node.type === "CallExpression") {
      if (!FORMATS.test(this.program.text(node.callee))) return false;
    } else if (/^(New|Assignment|Update|Await|Yield|Tagged|Import|Spread)|Function/.test(node.type))
      return false;
    return (
      !(node.type === "UnaryExpression" && node.operator === "delete") &&
      children(node).every((it) => this.isHarmless(it))
    );
  }
}

/** Methods may be moved about. Fields may not, since they run in order. */
function inOrder(members: Node[]): Node[] {
  const name = (it: Node) => (it.type === "MethodDefinition" ? (keyOf(it) ?? "") : "");
  return members.toSorted((a, b) => Number(name(a) > name(b)) - Number(name(a) < name(b)));
}
