// The build that finds a fault's line: the user's code reports what it reads, writes, calls and decides.

import type * as ES from "estree";
import type { Site } from "../instruments/journal.ts";
import { Edits, HOOK } from "./edits.ts";
import { hash } from "./forms.ts";
import { isFunction, keyOf, type Node, type Program, type Variable, walk } from "./program.ts";

const MAX_NAME_CHARS = 60;

export function journaled(program: Program): string {
  const edits = new Edits(program);
  const [sites, seen, variables] = [[] as Site[], new Map<string, number>(), new Map<Variable, number>()];
  /** What a hook around its parent takes care of, and what no hook may be put around. */
  const skipped = new Set<ES.Node>();

  const add = (node: ES.Node, kind: Site["kind"], about = node, more: Partial<Site> = {}): number => {
    const place = program.place(node);
    // The same in another revision, as long as the expression is.
    const text = `${place.function} ${kind} ${program.text(node).slice(0, 400)}`;
    seen.set(text, (seen.get(text) ?? 0) + 1);
    const key = Buffer.from(hash(`${text} ${seen.get(text)}`), "base64").readUInt32LE();
    return sites.push({ key, place, kind, ...named(program, about), ...more }) - 1;
  };
  /** Lets the hook around an access know its object and its key. */
  const access = (node: ES.Node): Partial<Site> | undefined => {
    const variable = program.variable(node);
    if (variable && outlivesCalls(program, variable)) {
      if (!variables.has(variable)) variables.set(variable, variables.size);
      return { variable: variables.get(variable) };
    }
    if (node.type !== "MemberExpression" || node.object.type === "Super") return undefined;
    edits.through(node.object, "at");
    if (keyOf(node) === undefined) edits.through(node.property, "key");
    return { hasObject: true, field: keyOf(node) };
  };

  const call = (node: ES.Node, hook: string, site: number) => {
    edits.through(node, hook, site);
    edits.before(node, `${HOOK}.call(${site})`);
  };
  /** What a pattern has read is noted once it is bound. */
  const unpack = (pattern: ES.ObjectPattern) => {
    const owner = [...program.around(pattern)].find(
      (it) => !/Pattern$|^Property$|^VariableDeclarator$/.test(it.type),
    ) as Node;
    const notes = pattern.properties.flatMap((it) => {
      const value = it.type === "Property" ? it.value : undefined;
      const bound = value?.type === "AssignmentPattern" ? value.left : value;
      if (bound?.type !== "Identifier" || keyOf(it) === undefined) return [];
      return `${bound.name} = ${HOOK}.note(${add(it, "read", it, { field: keyOf(it), isUnpacked: true })}, ${bound.name})`;
    });
    const holder = program.parent(owner);
    if (notes.length === 0) return;
    if (isFunction(owner)) edits.inside(owner, notes.join(", "));
    if (owner.type !== "VariableDeclaration" || !/^(ForOf|Block)Statement$/.test(holder.type)) return;
    edits.unfreeze(owner);
    if (holder.type === "ForOfStatement") edits.inside(holder.body, notes.join(", "));
    else edits.around(owner, "", ` ${notes.join(", ")};`);
  };

  const visit = (node: Node) => {
    const parent = program.parent(node);
    const decides = /^(If|Conditional|While)/.test(parent.type) && "test" in parent && parent.test === node;
    if (decides) edits.through(node, "note", add(node, "test"));
    if (parent.type === "PropertyDefinition" && parent.value === node && !isFunction(node)) {
      edits.through(node, "field", add(parent, "write", parent, { field: keyOf(parent) }), "this");
    }
    if (node.type === "ChainExpression") {
      for (let at: ES.Node | undefined = node.expression; at; at = inner(at)) skipped.add(at);
      if (!isCalledOrSet(node, parent)) edits.through(node, "note", add(node, "read"));
    }
    if (skipped.has(node)) return;
    if (node.type === "AssignmentExpression" || node.type === "UpdateExpression") {
      const target = node.type === "UpdateExpression" ? node.argument : node.left;
      const how = access(target);
      const step = node.type === "UpdateExpression" && !node.prefix ? (node.operator === "++" ? 1 : -1) : 0;
      if (how)
        edits.through(
          node,
          "note",
          add(node, node.operator === "=" ? "write" : "update", target, { ...how, step }),
        );
    } else if (node.type === "CallExpression" && node.callee.type !== "Super") {
      const how = node.callee.type === "MemberExpression" ? access(node.callee) : {};
      call(node, "note", add(node, "call", node.callee, how));
    } else if (node.type === "NewExpression") {
      if (!isCalledOrSet(node, parent)) call(node, "made", add(node, "call", node.callee));
    } else if (node.type === "ObjectPattern") {
      unpack(node);
    } else if (node.type === "ObjectExpression") {
      const keyed = node.properties.filter((it) => keyOf(it) !== undefined);
      const fields = keyed.map((it): [string, number] => [
        keyOf(it) as string,
        add(it, "write", it, { field: keyOf(it) }),
      ]);
      edits.through(node, "made", add(node, "write", node, { fields }));
    } else if (node.type === "ArrayExpression") {
      if (!isCalledOrSet(node, parent)) edits.through(node, "made", add(node, "write"));
    } else if (
      !isCalledOrSet(node, parent) &&
      !program.variable(node)?.identifiers.includes(node as ES.Identifier)
    ) {
      const how = access(node);
      if (how) edits.through(node, "note", add(node, "read", node, how));
    }
  };
  // A hook would become the constructor of a `new`.
  const visitUnlessMade = (node: Node) => {
    const parent = program.parent(node);
    if (parent.type === "NewExpression" && parent.callee === node) return false;
    return void visit(node);
  };
  const isCalledOrSet = (node: ES.Node, parent: Node): boolean => {
    const holder = parent as unknown as Record<string, unknown>;
    if (parent.type === "Property")
      return holder.value === node && program.parent(parent).type === "ObjectPattern";
    if (/^(ArrayPattern|RestElement|UpdateExpression|ExportSpecifier)$/.test(parent.type)) return true;
    const isSet = /^(Assignment|ForIn|ForOf)/.test(parent.type) && holder.left === node;
    return isSet || holder.callee === node || holder.tag === node || holder.operator === "delete";
  };
  for (const statement of program.statements.filter((it) => program.isOwn(it)))
    walk(statement, visitUnlessMade);
  return edits.apply(sites);
}

/** The next link of a chain such as `a?.b.c()`. */
function inner(node: ES.Node): ES.Node | undefined {
  const next =
    node.type === "MemberExpression" ? node.object : node.type === "CallExpression" ? node.callee : undefined;
  return next?.type === "MemberExpression" || next?.type === "CallExpression" ? next : undefined;
}

/** Whether a module or a closure keeps a variable that changes. */
function outlivesCalls(program: Program, variable: Variable): boolean {
  const isCaptured = variable.references.some(
    (it) => it.isWrite() && it.from.variableScope !== variable.scope.variableScope,
  );
  return isCaptured && program.constant(variable) === undefined;
}

/** A path without the local name that it starts from, as in `units[i].hp`. */
function named(program: Program, node: ES.Node): Pick<Site, "name" | "isShared"> {
  let root = node;
  while (root.type === "MemberExpression") root = root.object;
  const variable = program.variable(root);
  const isShared = variable?.scope.type === "module";
  const isMethod =
    program.parent(node).type === "CallExpression" && (node as ES.MemberExpression).object === root;
  const isLocal =
    !isMethod && root !== node && (root.type === "ThisExpression" || (variable !== undefined && !isShared));
  const rest = program.text(node).slice(program.text(root).length);
  const start = root.type === "Identifier" ? program.originalName(root) : program.text(root);
  const name =
    "key" in node ? (keyOf(node) ?? "") : isLocal && rest.startsWith(".") ? rest.slice(1) : start + rest;
  return { name: name.replace(/\s+/g, " ").slice(0, MAX_NAME_CHARS), isShared };
}
