// Keeps the line at which each call is waiting.
//
// A pending promise has no stack. But to wait, the file must make a promise, so the line that made
// a call's latest promise is the line at which it waits. A stack for each promise is slow, so this
// is off until the lab sends `follow`. Until then, the line of the latest ioredis command must do.
const { promiseHooks } = require("node:v8");
const channel = require("./channel.cjs");

const STACK_DEPTH = 50; // a client's own frames come before the file's
const MAX_COMMANDS = 8; // the client sends some by itself, as when it reconnects
const lines = new Map();
const commands = new Map(); // for each call, the stacks of its latest commands, the newest first
let stop = null;

function note() {
  const usual = Error.stackTraceLimit;
  Error.stackTraceLimit = STACK_DEPTH;
  const line = channel.line(new Error());
  Error.stackTraceLimit = usual;
  if (line) lines.set(channel.callId(), line);
}

exports.follow = () => void (stop ??= promiseHooks.onInit(note));

exports.traceCommands = (Redis) => {
  const { sendCommand } = Redis.prototype;
  Redis.prototype.sendCommand = function (...args) {
    const call = channel.callId();
    commands.set(call, [new Error(), ...(commands.get(call) ?? [])].slice(0, MAX_COMMANDS));
    return sendCommand.apply(this, args);
  };
};

exports.ofLastCommand = (call) => commands.get(call)?.map(channel.line).find(Boolean) ?? null;
exports.of = (call) => (stop ? lines.get(call) ?? null : exports.ofLastCommand(call));

exports.forget = (call) => {
  lines.delete(call);
  commands.delete(call);
};

exports.reset = () => {
  stop?.();
  stop = null;
  lines.clear();
  commands.clear();
};
