// Stops a file before it changes a file, starts a program or does anything else that the lab cannot
// judge. The message names the line, and the path. sockets.cjs does the same for connections.
//
// These guards see what goes through Node's own modules. On Linux, host/sandbox.py also refuses
// what a native addon does.
const childProcess = require("node:child_process");
const fs = require("node:fs");
const { isBuiltin } = require("node:module");
const { devNull } = require("node:os");
const { fileURLToPath } = require("node:url");
const threads = require("node:worker_threads");
const channel = require("./channel.cjs");

// Each of these functions has up to three forms, as in fs.rm, fs.rmSync and fs.promises.rm.
const FILE_CHANGES = {
  remove: ["rm", "rmdir", "unlink"],
  rename: ["rename"],
  truncate: ["truncate", "ftruncate"],
  copy: ["cp", "copyFile"],
  create: ["mkdtemp", "mkdtempDisposable"],
  "make a link to": ["link", "symlink"],
  "change the permissions of": ["chmod", "fchmod", "lchmod", "chown", "fchown", "lchown"],
  "change the attributes of": ["utimes", "futimes", "lutimes"],
};
const PROGRAM_STARTERS = ["spawn", "spawnSync", "exec", "execSync", "execFile", "execFileSync", "fork"];
const { O_WRONLY, O_RDWR, O_CREAT, O_TRUNC } = fs.constants;

const FILE_ADVICE = "Keep state in Redis and not on disk, since real servers do not share a disk";
const APP_ADVICE = "With --app, an audit changes nothing on disk. Pick a --path that writes no file";

const isPath = (file) => typeof file === "string" || file instanceof URL || Buffer.isBuffer(file);
const isWriting = (flags) =>
  typeof flags === "number" ? flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC) : typeof flags === "string" && /[wa+]/.test(flags);

function forbidChange(action, file) {
  const path = file instanceof URL ? fileURLToPath(file) : String(file);
  const name = isPath(file) ? channel.shortPath(path) : "an open file";
  channel.quit(`tries to ${action} ${name}. ${channel.isApp ? APP_ADVICE : FILE_ADVICE}`);
}

function forbidWrite(file) {
  if (isPath(file) && file !== devNull) forbidChange("write to", file);
}

/** Run `check` with the arguments, before each call of the function or class `owner[name]`. */
function before(owner, name, check) {
  if (!owner[name]) return; // this Node, or this system, does not have it
  owner[name] = new Proxy(owner[name], {
    apply(real, self, args) {
      check(...args);
      return Reflect.apply(real, self, args);
    },
    construct(real, args, target) {
      check(...args);
      return Reflect.construct(real, args, target);
    },
  });
}

function beforeEachForm(name, check) {
  before(fs, name, check);
  before(fs, `${name}Sync`, check);
  before(fs.promises, name, check);
}

async function guardFiles() {
  for (const [action, names] of Object.entries(FILE_CHANGES)) {
    for (const name of names) beforeEachForm(name, (file) => forbidChange(action, file));
  }
  beforeEachForm("writeFile", forbidWrite);
  beforeEachForm("appendFile", forbidWrite);
  beforeEachForm("open", (file, flags) => isWriting(flags) && forbidWrite(file));
  beforeEachForm("readFile", (file, options) => isWriting(options?.flag) && forbidWrite(file));
  beforeEachForm("mkdir", (folder) => fs.existsSync(folder) || forbidChange("create", folder));
  // A stream opens its file later, when the user's line is no longer on the stack.
  before(fs, "createWriteStream", forbidWrite);
  if (isBuiltin("node:sqlite")) {
    const check = (file) => file === ":memory:" || forbidChange("open the SQLite database", file);
    before(require("node:sqlite"), "DatabaseSync", check);
  }
  // Node does not export the class of an open file, so take it from one.
  const handle = await fs.promises.open(__filename);
  for (const [action, names] of Object.entries(FILE_CHANGES)) {
    for (const name of names) before(Object.getPrototypeOf(handle), name, () => forbidChange(action, handle));
  }
  await handle.close();
}

/** tsx compiles TypeScript with esbuild, which needs a thread and a program of its own. */
function forbidUnlessEsbuild(reason) {
  if (!new Error().stack.includes("/node_modules/esbuild/")) channel.quit(reason);
}

function guardProcesses() {
  for (const name of PROGRAM_STARTERS) {
    before(childProcess, name, () => forbidUnlessEsbuild("starts another program, which the lab cannot control"));
  }
  before(threads, "Worker", () => forbidUnlessEsbuild("starts a worker thread, which the lab cannot control"));
  process.kill = () => channel.quit("sends a signal to a process, which the lab does not allow");
  process.exit = () => channel.quit("calls process.exit, which would stop the whole server");
}

exports.install = async () => {
  guardProcesses();
  await guardFiles();
};
