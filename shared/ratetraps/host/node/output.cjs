// Sends what the file prints and logs to the lab. Standard error counts as a warning.
const { Console } = require("node:console");
const fs = require("node:fs");
const { Writable } = require("node:stream");
const channel = require("./channel.cjs");

const MAX_MESSAGES = 500; // in one report; a loop that prints must not fill the memory
const MAX_TEXT = 50_000; // as in protocol.py
const STACK_DEPTH = 50; // a logger's own frames come before the file's
// pino, which is Fastify's logger, and winston write every level to standard output.
const JSON_LEVELS = {
  error: /^\{.*"level":([56]0|"(error|fatal)")/m,
  warning: /^\{.*"level":(40|"warn")/m,
  debug: /^\{.*"level":([12]0|"(trace|debug)")/m,
};
let consoleLevel = null; // while console.error or console.debug is writing

function levelOf(descriptor, text) {
  const inJson = Object.keys(JSON_LEVELS).find((level) => JSON_LEVELS[level].test(text));
  return inJson ?? consoleLevel ?? (descriptor === 2 ? "warning" : "info");
}

function currentLine() {
  const usual = Error.stackTraceLimit;
  Error.stackTraceLimit = STACK_DEPTH;
  const error = new Error();
  Error.stackTraceLimit = usual;
  return channel.line(error);
}

function send(descriptor, data) {
  const request = channel.currentCall.getStore();
  if (request && /^\w*Error\b.*\n\s+at /s.test(data)) request.loggedStack = String(data);
  // The frames of a stack trace name this machine's paths, and would differ between runs.
  const text = Buffer.from(data).toString().replace(/\n\s+at .*/g, "").trim().slice(0, MAX_TEXT);
  if (text && channel.outbox.length < MAX_MESSAGES) {
    const level = levelOf(descriptor, text);
    const warning = descriptor === 2 || level === "warning" || level === "error";
    channel.send("output", { text, warning, level, line: currentLine() });
  }
  return Buffer.byteLength(data);
}

function stream(fd) {
  const write = (data, _encoding, done) => {
    send(fd, data);
    done();
  };
  return Object.assign(new Writable({ write }), { fd });
}

exports.MAX_TEXT = MAX_TEXT;

exports.install = () => {
  Object.defineProperty(process, "stdout", { value: stream(1) });
  Object.defineProperty(process, "stderr", { value: stream(2) });
  globalThis.console = new Console(process.stdout, process.stderr);
  for (const level of ["error", "debug"]) {
    const log = console[level];
    console[level] = (...args) => {
      consoleLevel = level;
      try {
        log(...args);
      } finally {
        consoleLevel = null;
      }
    };
  }
  process.emitWarning = (warning) => console.warn(String(warning));

  // Some loggers write to the descriptors directly.
  const { write, writeSync } = fs;
  const standard = (fd) => fd === 1 || fd === 2;
  fs.writeSync = (fd, data, ...rest) => (standard(fd) ? send(fd, data) : writeSync(fd, data, ...rest));
  fs.write = (fd, data, ...rest) =>
    standard(fd) ? process.nextTick(rest.at(-1), null, send(fd, data), data) : write(fd, data, ...rest);
};
