// The host for Node files. Each call is a promise, and any number can be pending at once.
const { syncBuiltinESMExports } = require("node:module");
const path = require("node:path");
const channel = require("./channel.cjs");
const clocks = require("./clocks.cjs");
const guards = require("./guards.cjs");
const identity = require("./identity.cjs");
const loader = require("./loader.cjs");
const output = require("./output.cjs");
const results = require("./results.cjs");
const sockets = require("./sockets.cjs");

let limiter, client, crash;

/** Run `job` for a call, and send the message that it returns, or else its error. */
function answer(id, job) {
  channel.currentCall.run({ id }, async () => {
    try {
      const [type, fields] = await job();
      if (crash) throw crash;
      channel.send(type, fields);
    } catch (error) {
      channel.send("error", results.error(error));
    }
  });
}

const handlers = {
  async load({ call, path: file, url, server, parent }) {
    [channel.file, crash] = [file, null];
    identity.become(server, parent);
    clocks.reset();
    sockets.reset();
    // Importing does real I/O in another thread, which `settle` cannot see. So wait for it here.
    const imported = channel.currentCall.run({ id: call }, loader.importAfresh, file);
    await imported.catch(() => {});
    answer(call, async () => {
      limiter = await imported;
      client = await (limiter.connect?.(url) ?? loader.stockClient());
      const functions = Object.entries(limiter).filter(([, value]) => typeof value === "function");
      const arities = functions.map(([name, value]) => [name, value.length || 99]);
      return ["loaded", { functions: Object.fromEntries(arities), imports: [] }];
    });
  },
  call({ call, function: name, args }) {
    answer(call, async () => ["result", results.result(await limiter[name](client, ...args))]);
  },
  locate({ call }) {
    // A pending promise has no stack, so there is no line to give.
    channel.send("located", { call, place: path.basename(channel.file), deadlock: false });
  },
  opened: sockets.deliver,
  refused: sockets.deliver,
  data: sockets.deliver,
  closed: sockets.deliver,
};

/** Run promises, file reads and due timers until only the lab can move things on. */
async function settle() {
  const working = () => process.getActiveResourcesInfo().some((kind) => /Immediate|Req|Port/.test(kind));
  do await new Promise(setImmediate);
  while (working() || clocks.runTimer());
}

async function serve() {
  for (;;) {
    const messages = channel.listen();
    guards.beginTurn(messages.some(({ type }) => type === "load"));
    for (const message of messages) {
      if (!Object.hasOwn(handlers, message.type)) channel.quit(`the host does not know the message ${message.type}`);
      if (message.type === "load") await handlers.load(message);
      else handlers[message.type](message);
    }
    await settle();
    guards.endTurn();
    channel.report(clocks.nextTimer());
  }
}

// Output comes first. The watchdog's thread would otherwise open the real stdout, which is the channel.
for (const part of [output, guards, clocks, identity, sockets]) part.install();
syncBuiltinESMExports();
// In production, either of these would end the process. Here it fails every call from then on.
process.on("uncaughtException", (error) => (crash = error));
process.on("unhandledRejection", (error) => (crash = error));
serve();
