// Keeps the line at which each call is waiting.
//
// A pending promise has no stack. But to wait, the file must make a promise, so the line that made
// a call's latest promise is the line at which it waits. A stack for each promise is slow, so this
// is off until the lab sends `follow`.
const { promiseHooks } = require("node:v8");
const channel = require("./channel.cjs");

const STACK_DEPTH = 50; // a client's own frames come before the file's
const lines = new Map();
let stop = null;

function note() {
  const usual = Error.stackTraceLimit;
  Error.stackTraceLimit = STACK_DEPTH;
  const line = channel.line(new Error());
  Error.stackTraceLimit = usual;
  if (line) lines.set(channel.callId(), line);
}

exports.follow = () => void (stop ??= promiseHooks.onInit(note));
exports.of = (call) => lines.get(call) ?? null;
exports.forget = (call) => lines.delete(call);

exports.reset = () => {
  stop?.();
  stop = null;
  lines.clear();
};
