// The host for Node files. Each call is a promise, and any number can be pending at once.
const { syncBuiltinESMExports } = require("node:module");
const apps = require("./apps.cjs");
const channel = require("./channel.cjs");
const clocks = require("./clocks.cjs");
const exactValues = require("./exact.cjs");
const guards = require("./guards.cjs");
const identity = require("./identity.cjs");
const lines = require("./lines.cjs");
const loader = require("./loader.cjs");
const output = require("./output.cjs");
const results = require("./results.cjs");
const settings = require("./settings.cjs");
const sockets = require("./sockets.cjs");
const watchdog = require("./watchdog.cjs");

let limiter, client, crash, importing;

/** Importing does real I/O in another thread, which `settle` cannot see, so it is waited for. But a
 * top-level `await` of Redis can end only in a later turn. */
const importedOrBlocked = () => Promise.race([importing, sockets.nextUse()]);

/** How many arguments a function takes. Its `length` stops at the first that has a default. */
function arity(fn) {
  const parameters = String(fn).match(/^[^({=]*\(([^()[\]{}]*)\)/)?.[1] ?? "";
  const count = Math.max(fn.length, parameters.split(",").filter((text) => text.trim()).length);
  return count === 0 || parameters.includes("...") ? 99 : count;
}

/** Run `job` for a call, and send the message that it returns, or else its error. */
function answer(id, job) {
  channel.currentCall.run({ id }, async () => {
    try {
      const [type, fields] = await job();
      if (crash) throw crash;
      channel.send(type, fields);
    } catch (error) {
      channel.send("error", results.error(id, error));
    }
    lines.forget(id);
  });
}

const handlers = {
  async load({ call, path: file, url, server, parent, seed, app }) {
    [channel.file, channel.isApp, crash] = [file, Boolean(app), null];
    identity.become(server, parent, seed);
    clocks.reset();
    sockets.reset();
    lines.reset();
    if (app) apps.prepare(app.redis_env, url);
    const imported = channel.currentCall.run({ id: call }, loader.importAfresh, file);
    importing = imported.catch(() => {}).then(() => (importing = null));
    await importedOrBlocked();
    answer(call, async () => {
      const exported = await imported;
      limiter = app ? apps.serve(exported.default?.default ?? exported.default) : { ...exported.default, ...exported };
      client = await (limiter.connect?.(url) ?? loader.stockClient());
      const functions = Object.entries(limiter).filter(([, value]) => typeof value === "function");
      const arities = functions.map(([name, value]) => [name, arity(value)]);
      return ["loaded", { functions: Object.fromEntries(arities), imports: [] }];
    });
  },
  call({ call, function: name, args, exact }) {
    const [given, { result }] = exact ? [exactValues.args(args), exactValues] : [args, results];
    answer(call, async () => ["result", result(await limiter[name](client, ...given))]);
  },
  locate({ call }) {
    const position = lines.of(call) ?? { file: null, line: null };
    channel.send("located", { call, place: channel.placeOf(position), ...position, deadlock: false });
  },
  follow: lines.follow,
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
    watchdog.beginTurn(messages.some(({ type }) => type === "load"));
    for (const message of messages) {
      if (!Object.hasOwn(handlers, message.type)) channel.quit(`the host does not know the message ${message.type}`);
      if (message.type === "load") await handlers.load(message);
      else handlers[message.type](message);
    }
    await settle();
    // If the lab would have nothing to answer and no timer to fire, the import has more to read.
    while (importing && !sockets.awaitsLab() && !clocks.nextTimer()) await importedOrBlocked().then(settle);
    watchdog.endTurn();
    channel.report(clocks.nextTimer());
  }
}

// Output comes first. The watchdog's thread would otherwise open the real stdout, which is the channel.
for (const part of [output, watchdog, clocks, identity, settings, sockets]) part.install();
guards.install().then(() => {
  syncBuiltinESMExports();
  // In production, either of these would end the process. Here it fails every call from then on.
  process.on("uncaughtException", (error) => (crash = error));
  process.on("unhandledRejection", (error) => (crash = error));
  serve();
});
