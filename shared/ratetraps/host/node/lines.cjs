// Keeps the line at which each call is waiting.
//
// A pending promise has no stack. But to wait, the file must make a promise, so the line that made
// a call's latest promise is the line at which it waits. A stack for each promise is slow, so this
// is off until the lab sends `follow`. Until then, the line of the latest ioredis command must do.
const { promiseHooks } = require("node:v8");
const channel = require("./channel.cjs");

const STACK_DEPTH = 50; // a client's own frames come before the file's
const MAX_COMMANDS = 8; // the client sends some by itself, as when it reconnects
const promises = new Map(); // for each call, the stacks of its promises, the newest last
const commands = new Map(); // for each call, the stacks of its latest commands, the newest first
let stop = null;

function note() {
  const [call, usual] = [channel.callId(), Error.stackTraceLimit];
  if (call === 0) return;
  if (!promises.has(call)) promises.set(call, []);
  Error.stackTraceLimit = STACK_DEPTH;
  promises.get(call).push(new Error());
  Error.stackTraceLimit = usual;
}

/** A stack is slow to read, so read them only when asked, and keep only the one that has a line. */
function ofLastPromise(call) {
  const stack = promises.get(call)?.findLast(channel.position);
  promises.set(call, stack ? [stack] : []);
  return stack ? channel.position(stack) : null;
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

exports.ofLastCommand = (call) => commands.get(call)?.map(channel.position).find(Boolean) ?? null;
exports.of = (call) => (stop ? ofLastPromise(call) : exports.ofLastCommand(call));

exports.forget = (call) => {
  promises.delete(call);
  commands.delete(call);
};

exports.reset = () => {
  stop?.();
  stop = null;
  promises.clear();
  commands.clear();
};
