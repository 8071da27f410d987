// An import hook. Node runs a module once for each URL, so the file is imported with ?scene=N, and
// this passes the query on to the file's neighbours. Installed packages load once.
let borrowFrom;
export const initialize = (url) => (borrowFrom = url);

export async function resolve(specifier, context, next) {
  const found = await next(specifier, context).catch((error) => {
    if (specifier.startsWith(".")) throw error;
    return next(specifier, { ...context, parentURL: borrowFrom }).catch(() => Promise.reject(error));
  });
  const scene = context.parentURL?.match(/[?&](scene=\d+)/)?.[1];
  const own = found.url.startsWith("file:") && !found.url.includes("/node_modules/");
  return scene && own && !found.url.includes("?") ? { ...found, url: `${found.url}?${scene}` } : found;
}
