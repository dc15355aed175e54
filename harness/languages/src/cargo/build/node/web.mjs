// Starts a wasm32-unknown-unknown adapter under Node: `node web.mjs PROGRAM`.
// Touching process.stdin, stdout or stderr would make the pipe non-blocking under the program.
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';

// An `import` of a built-in module reads all that it exports, which costs time.
const require = createRequire(import.meta.url);
const [fs, path, util] = ['node:fs', 'node:path', 'node:util'].map(require);
const program = process.argv[2];
let memory;

const bytes = (at, count) => new Uint8Array(memory.buffer, at >>> 0, count >>> 0);

function write(file, data) {
  for (let done = 0; done < data.length; ) done += fs.writeSync(file, data, done);
}

for (const level of ['debug', 'error', 'info', 'log', 'warn']) {
  console[level] = (...parts) => write(2, Buffer.from(`${util.format(...parts)}\n`));
}

globalThis.driftless = {
  driftless_read(into, room) {
    try {
      return fs.readSync(0, bytes(into, room));
    } catch (error) {
      // That is how Windows ends a pipe.
      if (error.code === 'EOF') return 0;
      throw error;
    }
  },
  driftless_write: (at, count) => write(1, bytes(at, count)),
  driftless_now: () => process.uptime() * 1000,
  driftless_asset(at, length, into, room) {
    const file = Buffer.from(bytes(at, length)).toString();
    if (!fs.statSync(file, { throwIfNoEntry: false })?.isFile()) return -1;
    const asset = fs.readFileSync(file);
    asset.copy(bytes(into, room));
    return asset.length;
  },
};

async function instantiate() {
  const glue = path.join(path.dirname(program), 'glue');
  if (fs.existsSync(glue)) {
    const { start } = await import(pathToFileURL(path.join(glue, 'start.mjs')));
    return start(fs.readFileSync(path.join(glue, 'game_bg.wasm')));
  }
  const compiled = new WebAssembly.Module(fs.readFileSync(program));
  const imports = { './driftless.mjs': globalThis.driftless };
  // A game may link its window's imports, and never call them.
  for (const { module, name } of WebAssembly.Module.imports(compiled)) {
    (imports[module] ??= {})[name] ??= () => {
      throw new Error(`it called the import ${module}.${name}, which only its own page has`);
    };
  }
  return new WebAssembly.Instance(compiled, imports).exports;
}

try {
  const exports = await instantiate();
  memory = exports.memory;
  process.exit(exports.main(0, 0));
} catch (trap) {
  console.error(`wasm trap: ${trap?.message ?? trap}, with ${(memory?.buffer.byteLength ?? 0) >>> 20} MiB of memory`);
  // What a shell shows for an abort.
  process.exit(134);
}
