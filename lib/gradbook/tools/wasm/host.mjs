// Pyodide under Deno, for the grader. `host.mjs build` saves Python's memory, with NumPy
// and program.py loaded. `host.mjs serve` runs each job on a fresh copy of that memory,
// as a fork would. An answer may get as far as this script: Deno's permissions are the
// wall, and the process is one student's.

import process from "node:process";
import vm from "node:vm";
import { loadPyodide } from "./pyodide.mjs";
import createPyodideModule from "./pyodide.asm.mjs";

const EXITED = 3; // the status when an answer ends Python, and not the other way round
const PAGE = 65536;
const bytes = (text) => new TextEncoder().encode(text);

function readInto(target, file) {
  file.seekSync(0, Deno.SeekMode.Start);
  for (let at = 0, count; (count = file.readSync(target.subarray(at))); ) at += count;
  return target;
}

// Twice as fast as Deno.readFileSync, and every student waits for it.
const read = (name) => readInto(new Uint8Array(Deno.statSync(name).size), Deno.openSync(name));

function load(options) {
  const quiet = () => {};
  return loadPyodide({
    indexURL: import.meta.dirname,
    createPyodideModule,
    jsglobals: {},
    env: { PYTHONHASHSEED: "0", PYTHONDONTWRITEBYTECODE: "1" },
    stdin: () => null,
    stdout: quiet,
    stderr: quiet,
    ...options,
  });
}

// Pyodide's own snapshots cannot hold NumPy's libraries. But opened in the same order
// from the same snapshot, they land at the same addresses, so saved memory fits them.
async function withLibraries() {
  const python = await load({ _loadSnapshot: read("python.bin") });
  const { FS, _module: wasm } = python;
  FS.writeFile("/numpy.zip", read("numpy.zip"), { canOwn: true });
  for (const name of JSON.parse(Deno.readTextFileSync("libraries.json"))) {
    FS.writeFile(`/${name}`, read(name), { canOwn: true });
    if (!wasm._dlopen(wasm.stringToNewUTF8(`/${name}`), 2)) throw Error(`${name} failed`);
  }
  return python;
}

function run({ _module: wasm }, code) {
  return wasm._PyRun_SimpleString(wasm.stringToNewUTF8(code)) === 0;
}

async function build() {
  const first = await load({ _makeSnapshot: true });
  Deno.writeFileSync("python.bin", first.makeMemorySnapshot());
  const python = await withLibraries();
  python.setStderr({ batched: console.error });
  if (!run(python, Deno.readTextFileSync("program.py"))) Deno.exit(1);
  Deno.writeFileSync("memory.bin", python._module.HEAPU8);
}

function write(data) {
  for (let at = 0; at < data.length; ) at += Deno.stdout.writeSync(data.subarray(at));
  return data.length;
}

// The next line, or nothing at the end. No second job is sent before the first is done.
function readLine() {
  const chunks = [];
  while (chunks.at(-1)?.at(-1) !== 10) {
    const chunk = new Uint8Array(PAGE);
    const count = Deno.stdin.readSync(chunk);
    if (count === null) return null;
    chunks.push(chunk.subarray(0, count));
  }
  return Buffer.concat(chunks);
}

// Python talks to this script through files, which leave nothing in its memory.
function addDevices({ FS, _module: wasm }, job) {
  const source = (contents) => ({
    open: (stream) => (stream.data = contents()),
    read(stream, heap, at, length) {
      const part = stream.data.subarray(stream.position, stream.position + length);
      heap.set(part, at);
      return part.length;
    },
  });
  const clock = () => {
    const { user, system } = process.cpuUsage();
    return bytes(String((user + system) / 1e6));
  };
  const reply = { write: (_, __, at, length) => write(wasm.HEAPU8.subarray(at, at + length)) };
  Object.entries({ job: source(job), clock: source(clock), reply }).forEach(([name, ops], k) => {
    FS.registerDevice(FS.makedev(200, k), ops);
    FS.mkdev(`/dev/${name}`, FS.makedev(200, k));
  });
}

// Files are outside Python's memory, so one that a job wrote would reach the next.
function makeReadOnly(FS, node = FS.root) {
  node.mode &= FS.isChrdev(node.mode) ? ~0 : ~0o222;
  if (FS.isDir(node.mode)) {
    for (const child of Object.values((node.mounted?.root ?? node).contents ?? {})) {
      makeReadOnly(FS, child);
    }
  }
  FS.ignorePermissions = false;
}

async function serve() {
  const python = await withLibraries();
  const { FS, _module: wasm } = python;
  const memory = Deno.openSync("memory.bin");
  wasm.growMemory(memory.statSync().size);
  Deno.permissions.revokeSync({ name: "read" });
  let line, job;
  addDevices(python, () => line);
  makeReadOnly(FS);
  const grow = WebAssembly.Memory.prototype.grow;
  WebAssembly.Memory.prototype.grow = function (pages) {
    if (this.buffer.byteLength + pages * PAGE > job.megabytes * 1e6) throw RangeError();
    return grow.call(this, pages);
  };
  wasm.onAbort = () => Deno.exit(EXITED);
  globalThis.attempt = () => run(python, "one_job()");
  write(bytes("ready\n"));
  while ((line = readLine())) {
    job = JSON.parse(line);
    readInto(wasm.HEAPU8, memory);
    try {
      // The grader stops a slow answer. This is for when the grader itself was killed.
      const timeout = Math.ceil(1000 * job.orphaned);
      if (!vm.runInThisContext("attempt()", { timeout })) Deno.exit(EXITED);
    } catch (error) {
      if (error.name === "ExitStatus") Deno.exit(EXITED);
      throw error;
    }
  }
}

await { build, serve }[Deno.args[0]]();
Deno.exit(0);
