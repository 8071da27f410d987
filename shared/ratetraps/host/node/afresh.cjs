// An import hook. Node runs a module once for each URL, so the file is imported with ?run=N, and
// this passes the query on to the file's neighbours. Installed packages load once, and one that is
// not installed beside the file is looked for in the node_modules that NODE_PATH names first.
const nodeModule = require("node:module");
const { delimiter } = require("node:path");
const { pathToFileURL } = require("node:url");

const packages = process.env.NODE_PATH?.split(delimiter)[0];
const mayBePackage = (specifier) => packages && !specifier.startsWith(".");
const besidePackages = (context) => ({ ...context, parentURL: pathToFileURL(packages).href });

function inSameRun(found, parentURL) {
  const run = parentURL?.match(/[?&](run=\d+)/)?.[1];
  const own = found.url.startsWith("file:") && !found.url.includes("/node_modules/");
  return run && own && !found.url.includes("?") ? { ...found, url: `${found.url}?${run}` } : found;
}

/** The hook for `registerHooks`. */
function resolveSync(specifier, context, next) {
  const { parentURL } = context;
  try {
    return inSameRun(next(specifier, context), parentURL);
  } catch (error) {
    if (!mayBePackage(specifier)) throw error;
    try {
      return next(specifier, besidePackages(context));
    } catch {
      throw error;
    }
  }
}

/** The same hook for `register`, which runs it in another thread. */
exports.resolve = async (specifier, context, next) => {
  const { parentURL } = context;
  try {
    return inSameRun(await next(specifier, context), parentURL);
  } catch (error) {
    if (!mayBePackage(specifier)) throw error;
    return next(specifier, besidePackages(context)).catch(() => Promise.reject(error));
  }
};

/** Node 20 has only `register`, and Node 26 deprecates it. */
exports.install = () => {
  if (nodeModule.registerHooks) nodeModule.registerHooks({ resolve: resolveSync });
  else nodeModule.register(pathToFileURL(__filename));
};
