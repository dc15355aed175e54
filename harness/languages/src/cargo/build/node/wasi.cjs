// Starts a WASI program under Node: `node wasi.cjs PROGRAM [ARGUMENT...]`.
// Touching process.stdin, stdout or stderr would make the pipe non-blocking under the program.
const fs = require('node:fs');
const path = require('node:path');
const { WASI } = require('node:wasi');

const args = process.argv.slice(2);
const root = process.cwd();
const wasi = new WASI({
  version: 'preview1',
  args,
  env: process.env,
  // The current folder may be a copy of the workspace.
  preopens: { '.': root, [process.env.DRIFTLESS_ROOT ?? root]: root },
  returnOnExit: true,
});

// Node's WASI cannot list a folder on Windows, so that is done here. Its first two folders are 3 and 4.
const paths = new Map([[3, root], [4, root]]);
const memory = () => Buffer.from(instance.exports.memory.buffer);
const imports = {
  ...wasi.wasiImport,
  path_open(folder, flags, at, length, how, rights, inherited, mode, opened) {
    const error = wasi.wasiImport.path_open(folder, flags, at, length, how, rights, inherited, mode, opened);
    const name = memory().toString('utf8', at >>> 0, (at >>> 0) + length);
    if (!error) paths.set(memory().readUInt32LE(opened >>> 0), path.join(paths.get(folder), name));
    return error;
  },
  fd_readdir(folder, into, room, skipped, used) {
    const entries = fs.readdirSync(paths.get(folder), { withFileTypes: true }).map((entry, index) => {
      const [head, name] = [Buffer.alloc(24), Buffer.from(entry.name)];
      head.writeBigUInt64LE(BigInt(index + 1), 0);
      head.writeBigUInt64LE(BigInt(index + 1), 8);
      head.writeUInt32LE(name.length, 16);
      head[20] = entry.isDirectory() ? 3 : entry.isSymbolicLink() ? 7 : 4;
      return Buffer.concat([head, name]);
    });
    const count = Buffer.concat(entries.slice(Number(skipped))).copy(memory(), into >>> 0, 0, room);
    memory().writeUInt32LE(count, used >>> 0);
    return 0;
  },
};

const compiled = new WebAssembly.Module(fs.readFileSync(args[0]));
const instance = new WebAssembly.Instance(compiled, { wasi_snapshot_preview1: imports });
try {
  process.exitCode = wasi.start(instance);
} catch (trap) {
  fs.writeSync(2, `wasm trap: ${trap.message}\n`);
  // What a shell shows for an abort.
  process.exitCode = 134;
}
