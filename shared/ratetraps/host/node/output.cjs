// Sends what the file prints and logs to the lab. Standard error counts as a warning.
const { Console } = require("node:console");
const fs = require("node:fs");
const { Writable } = require("node:stream");
const channel = require("./channel.cjs");

const MAX_MESSAGES = 500; // in one report; a loop that prints must not fill the memory
const MAX_LENGTH = 2000;
// pino, which is Fastify's logger, and winston write every level to standard output.
const JSON_WARNING = /^\{.*"level":([456]0|"(warn|error|fatal)")/m;

function send(descriptor, data) {
  // The frames of a stack trace name this machine's paths, and would differ between runs.
  const text = Buffer.from(data).toString().replace(/\n\s+at .*/g, "").trim().slice(0, MAX_LENGTH);
  const warning = descriptor === 2 || JSON_WARNING.test(text);
  if (text && channel.outbox.length < MAX_MESSAGES) channel.send("output", { text, warning });
  return Buffer.byteLength(data);
}

function stream(fd) {
  const write = (data, _encoding, done) => {
    send(fd, data);
    done();
  };
  return Object.assign(new Writable({ write }), { fd });
}

exports.install = () => {
  Object.defineProperty(process, "stdout", { value: stream(1) });
  Object.defineProperty(process, "stderr", { value: stream(2) });
  globalThis.console = new Console(process.stdout, process.stderr);
  process.emitWarning = (warning) => console.warn(String(warning));

  // Some loggers write to the descriptors directly.
  const { write, writeSync } = fs;
  const standard = (fd) => fd === 1 || fd === 2;
  fs.writeSync = (fd, data, ...rest) => (standard(fd) ? send(fd, data) : writeSync(fd, data, ...rest));
  fs.write = (fd, data, ...rest) =>
    standard(fd) ? process.nextTick(rest.at(-1), null, send(fd, data), data) : write(fd, data, ...rest);
};
