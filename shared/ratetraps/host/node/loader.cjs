// Runs the file under test afresh, with its own neighbours, and makes its Redis client.
const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const afresh = require("./afresh.cjs");
const channel = require("./channel.cjs");
const lines = require("./lines.cjs");
const { ADDRESS } = require("./sockets.cjs");

let runs = 0;
let isCommonJs = false;

/** The path of a package in the file's own node_modules or in NODE_PATH, or null. */
function find(name) {
  try {
    return createRequire(channel.file).resolve(name);
  } catch {
    return null;
  }
}

/** The lab puts first in NODE_PATH the node_modules that has the file's Redis client, if any has. */
const project = () => path.dirname(process.env.NODE_PATH?.split(path.delimiter)[0] || channel.file);

function need(name) {
  const manifest = path.join(project(), "package.json");
  const isListed = () => fs.existsSync(manifest) && fs.readFileSync(manifest, "utf8").includes(`"${name}"`);
  return find(name) ?? channel.quit(`needs ${name}: run \`npm install${isListed() ? "" : ` ${name}`}\` in ${project()}`);
}

/** Returns the file's exports. */
exports.importAfresh = async (file) => {
  if (runs++ === 0) {
    // This comes before the import hooks, under which it would take twice as long.
    if (find("ioredis")) lines.traceCommands(require(find("ioredis")));
    // Newer Nodes run TypeScript themselves, but only some of its syntax.
    if (/\.[mc]?ts$/.test(file) && (find("tsx") || !process.features.typescript)) {
      await import(pathToFileURL(need("tsx")));
    }
    afresh.install();
  }
  isCommonJs ||= /\.c?js$/.test(file) && fs.realpathSync(file) in require.cache;
  for (const name of Object.keys(require.cache)) {
    if (!name.includes("/node_modules/")) delete require.cache[name];
  }
  // A second `import` of `module.exports = require(...)` would give an empty object.
  if (isCommonJs) return { default: require(file) };
  return import(`${pathToFileURL(file)}?run=${runs}`);
};

/** An ioredis client, or one of node-redis where only that is installed. */
exports.stockClient = () => {
  if (find("ioredis") || !find("redis")) return new (require(need("ioredis")))(ADDRESS.port, ADDRESS.host);
  const client = require(find("redis")).createClient({ socket: ADDRESS });
  // As in ioredis, an error is printed, and commands queue until the client has connected.
  client.on("error", console.error).connect().catch(console.error);
  return client;
};
