// Runs the file under test afresh, with its own neighbours, and makes its Redis client.
const { createRequire, register } = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const channel = require("./channel.cjs");
const { ADDRESS } = require("./sockets.cjs");

let scenes = 0;

/** The path of a package in the file's own node_modules. */
function need(name) {
  try {
    return createRequire(channel.file).resolve(name);
  } catch {
    channel.quit(`needs ${name}: run \`npm install ${name}\` in ${path.dirname(channel.file)}`);
  }
}

/** Returns the file's exports. */
exports.importAfresh = async (file) => {
  if (scenes++ === 0) {
    if (!register) channel.quit("needs Node.js 20.6 or later: see https://nodejs.org");
    need("ioredis");
    if (/\.[mc]?ts$/.test(file) && !process.features.typescript) {
      await import(pathToFileURL(need("tsx")));
    }
    register(pathToFileURL(path.join(__dirname, "afresh.mjs")));
  }
  for (const name of Object.keys(require.cache)) {
    if (!name.includes("/node_modules/")) delete require.cache[name];
  }
  const exported = await import(`${pathToFileURL(file)}?scene=${scenes}`);
  return { ...exported.default, ...exported };
};

exports.stockClient = () => new (require(need("ioredis")))(ADDRESS.port, ADDRESS.host);
