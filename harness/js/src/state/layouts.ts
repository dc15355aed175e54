// The sets of names that a state's objects have. Each is sorted and hashed once.

import type { Tape } from "../tape.ts";

/** The two halves of the guest's hash of a name. */
export type HashName = (name: string) => [low: number, high: number];

export interface FieldWriter {
  /** Writes a field that is no plain number. `head` is the word at which its record begins. */
  field(value: unknown, layout: Layout, index: number, head: number, depth: number): void;
}

type Write = (writer: FieldWriter, tape: Tape, record: Fields, head: number, depth: number) => void;
export type Fields = Record<string, unknown>;

/** A layout that has been met so often gets code of its own, which reads fields several times as fast. */
const HOT = 200;
const MAX_COMPILED_FIELDS = 100;
/** An object that is used as a table has new names all the time. */
const MAX_NODES = 100_000;

export class Layout {
  readonly names: string[];
  readonly hashes: [number, number][];
  readonly low: number;
  readonly high: number;
  private uses = 0;

  constructor(keys: string[], hash: HashName) {
    this.names = keys.slice().sort();
    this.hashes = this.names.map(hash);
    this.low = this.hashes.reduce((sum, it) => sum ^ it[0], 0);
    this.high = this.hashes.reduce((sum, it) => sum ^ it[1], 0);
  }

  write: Write = (writer, _, record, head, depth) => {
    const names = this.names;
    for (let index = 0; index < names.length; index++) {
      writer.field(record[names[index]], this, index, head, depth);
    }
    if (++this.uses === HOT && names.length <= MAX_COMPILED_FIELDS) this.compile();
  };

  private compile(): void {
    const take = `tape.reserve(${this.names.length}); floats = tape.floats; at = tape.at;`;
    const field = (name: string, index: number) => `
      value = record[${JSON.stringify(name)}];
      if (typeof value === "number" && value === value) floats[at++] = value;
      else { tape.at = at; writer.field(value, layout, ${index}, head, depth); ${take} }`;
    const body = `let value, floats, at; ${take} ${this.names.map(field).join("")} tape.at = at;`;
    try {
      this.write = new Function("layout", `return (writer, tape, record, head, depth) => { ${body} }`)(this);
    } catch {
      // A page's content security policy may forbid it, and the loop writes the same.
    }
  }
}

/** The objects whose keys begin alike. */
class Node {
  layout: Layout | undefined = undefined;
  /** The branch that was taken last, which is nearly always the next one too. */
  key: string | undefined = undefined;
  next: Node = this;
  branches: Map<string, Node> | undefined = undefined;
}

export class Layouts {
  private root = new Node();
  private nodes = 0;
  private readonly hash: HashName;

  constructor(hash: HashName) {
    this.hash = hash;
  }

  of(record: object): Layout {
    const keys = Object.keys(record);
    let node = this.root;
    for (let index = 0; index < keys.length; index++) {
      node = node.key === keys[index] ? node.next : this.branch(node, keys[index]);
    }
    node.layout ??= new Layout(keys, this.hash);
    return node.layout;
  }

  private branch(node: Node, key: string): Node {
    node.branches ??= new Map();
    let next = node.branches.get(key);
    if (next === undefined) {
      next = new Node();
      node.branches.set(key, next);
      if (++this.nodes > MAX_NODES) [this.root, this.nodes] = [new Node(), 0];
    }
    [node.key, node.next] = [key, next];
    return next;
  }
}
