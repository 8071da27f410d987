// An import hook. Node runs a module once for each URL, so the file is imported with ?scene=N, and
// this passes the query on to the file's neighbours. Installed packages load once, and one that is
// not installed beside the file is looked for in the node_modules that NODE_PATH names first.
import { delimiter } from "node:path";
import { pathToFileURL } from "node:url";

const packages = process.env.NODE_PATH?.split(delimiter)[0];

export async function resolve(specifier, context, next) {
  const found = await next(specifier, context).catch((error) => {
    if (!packages || specifier.startsWith(".")) throw error;
    const parentURL = pathToFileURL(packages).href;
    return next(specifier, { ...context, parentURL }).catch(() => Promise.reject(error));
  });
  const scene = context.parentURL?.match(/[?&](scene=\d+)/)?.[1];
  const own = found.url.startsWith("file:") && !found.url.includes("/node_modules/");
  return scene && own && !found.url.includes("?") ? { ...found, url: `${found.url}?${scene}` } : found;
}
