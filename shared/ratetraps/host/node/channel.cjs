// This server's connection to the lab, on standard output. docs/protocol.md specifies it.
const { AsyncLocalStorage } = require("node:async_hooks");
const { existsSync, readSync, realpathSync, writeSync } = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

const channel = { wall: 0, monotonic: 0, outbox: [], file: "" };

/** The call that the running code works for, as `{ id }`. Promises and timers inherit it. */
channel.currentCall = new AsyncLocalStorage();
channel.callId = () => channel.currentCall.getStore()?.id ?? 0;

/** Queue a message about the current call. */
channel.send = (type, fields) => channel.outbox.push({ type, call: channel.callId(), ...fields });

/** The innermost line of the file under test in `error`'s stack, or null. */
channel.line = (error) => {
  const name = path.basename(channel.file);
  const frames = String(error?.stack).replace(/\?\S*?(?=:\d)/g, "").split("\n");
  const frame = frames.find((text) => text.includes(`/${name}:`) || text.includes(`/${encodeURI(name)}:`));
  return Number(frame?.match(/:(\d+)(:\d+\)?)?$/)?.[1]) || null;
};

/** The file's name, with the line if there is one. */
channel.place = (line) => {
  const name = path.basename(channel.file);
  return line ? `${name}, line ${line}` : name;
};

channel.report = (timer) => {
  const line = Buffer.from(JSON.stringify({ messages: channel.outbox.splice(0), timer, reusable: true }) + "\n");
  for (let sent = 0; sent < line.length; ) sent += writeSync(1, line, sent);
};

/** Block until the lab's next turn, and return its messages. Nothing else may run meanwhile. */
channel.listen = () => {
  const chunks = [];
  do {
    const chunk = Buffer.allocUnsafe(4000);
    const length = readSync(1, chunk);
    if (length === 0) process.reallyExit(0);
    chunks.push(chunk.subarray(0, length));
  } while (chunks.at(-1).at(-1) !== 10);
  const { wall, monotonic, messages } = JSON.parse(Buffer.concat(chunks));
  Object.assign(channel, { wall, monotonic });
  return messages;
};

/** A path for a message. One inside the current folder is given from there. */
channel.shortPath = (file) => (file.startsWith(`${process.cwd()}/`) ? path.relative(".", file) : file);

/** The innermost `{ file, line }` in `error`'s stack that the user wrote, or null. The file is null
 * if it is the one under test. */
channel.position = (error) => {
  for (const frame of String(error?.stack).replace(/\?\S*?(?=:\d)/g, "").split("\n")) {
    const [, where, line] = frame.match(/(?:at (?:async )?|\()((?:file:)?\/.*):(\d+):\d+\)?$/) ?? [];
    const file = where?.startsWith("file:") ? fileURLToPath(where) : where;
    if (!file || file.startsWith(__dirname) || file.includes("/node_modules/")) continue;
    return { file: isUnderTest(file) ? null : file, line: Number(line) };
  }
  return null;
};

const isUnderTest = (file) => file === channel.file || (existsSync(channel.file) && file === realpathSync(channel.file));

/** A position, for a message. */
channel.placeOf = (position) =>
  position?.file ? `${channel.shortPath(position.file)}, line ${position.line}` : channel.place(position?.line);

function usersPlace() {
  Error.stackTraceLimit = Infinity; // a library's own frames come first
  return channel.placeOf(channel.position(new Error()));
}

/** End without a verdict. This throws nothing, since a limiter that fails open would swallow it. */
channel.quit = (reason) => {
  channel.outbox = [{ type: "quit", place: usersPlace(), reason, slow: false }];
  channel.report(null);
  process.reallyExit(0);
};

module.exports = channel;
