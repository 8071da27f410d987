// Tells the lab where the file gets its settings, so that a report can hide their values.
const fs = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const channel = require("./channel.cjs");

const CODE = /\.[mc]?[jt]s$|\/node_modules\/|\/(package|tsconfig)\.json$/;
const reported = new Set();

function reportFile(file) {
  if (file instanceof URL) file = fileURLToPath(file);
  if (typeof file !== "string") return; // a descriptor or a handle
  file = path.resolve(file);
  if (CODE.test(file) || reported.has(file)) return;
  reported.add(file);
  channel.outbox.push({ type: "read", path: file });
}

/** Make `owner[name]` report the file that it reads. `usual` is its default file. */
function watchReader(owner, name, usual) {
  const read = owner[name];
  owner[name] = (file = usual, ...rest) => {
    reportFile(file);
    return read(file, ...rest);
  };
}

/** `process.env`, which reports each variable that is set. */
exports.environment = new Proxy(process.env, {
  set(target, name, value) {
    channel.outbox.push({ type: "variable", name: String(name), value: String(value) });
    return Reflect.set(target, name, value);
  },
});

exports.install = () => {
  process.env = exports.environment;
  watchReader(fs, "readFileSync");
  watchReader(fs, "readFile");
  watchReader(fs.promises, "readFile");
  if (process.loadEnvFile) watchReader(process, "loadEnvFile", ".env"); // since Node 20.12
};
