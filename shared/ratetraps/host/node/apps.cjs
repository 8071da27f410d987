// Serves an Express app, a Fastify app or a request handler, with no socket.
const { subscribe } = require("node:diagnostics_channel");
const http = require("node:http");
const net = require("node:net");
const { Duplex } = require("node:stream");
const channel = require("./channel.cjs");
const { environment } = require("./settings.cjs");

/** Call this before the app is imported. */
exports.prepare = (variable, url) => {
  // The variable is set for good, so that a .env file cannot override it.
  environment[variable] = url;
  process.env = new Proxy(environment, {
    set: (target, name, value) => name === variable || Reflect.set(target, name, value),
  });
  // Many apps listen as they are imported. They are told that they do.
  net.Server.prototype.listen = function (...args) {
    this.address = () => ({ address: "127.0.0.1", family: "IPv4", port: 80 });
    if (typeof args.at(-1) === "function") this.once("listening", args.at(-1));
    process.nextTick(() => this.emit("listening"));
    return this;
  };
  // Fastify catches an exception and answers 500. This hook keeps the exception for the verdict.
  subscribe("fastify.initialization", ({ fastify }) => {
    fastify.addHook("onError", async ({ raw }, _reply, error) => void (raw.caught = error));
  });
};

/** The functions that the lab calls. The "client" that `request` is given is the app's handler. */
exports.serve = (app) => ({ connect: () => handlerOf(app), request, imports: () => [] });

async function handlerOf(app) {
  if (typeof app === "function") return app;
  if (typeof app?.routing === "function") {
    await app.ready();
    return app.routing;
  }
  if (app instanceof http.Server) return (...args) => app.emit("request", ...args);
  throw new TypeError("the default export must be an Express app, a Fastify app or a request handler");
}

function request(handler, { method, target, headers, body, address, port, refused }) {
  return new Promise((resolve, reject) => {
    const call = channel.currentCall.getStore();
    let written = "";
    const write = (data, _encoding, done) => {
      if (!written.includes("\r\n\r\n")) written += data.toString("latin1");
      done();
    };
    const socket = Object.assign(new Duplex({ read() {}, write }), {
      remoteAddress: address,
      remotePort: port,
      remoteFamily: `IPv${net.isIP(address)}`,
      setTimeout: () => socket,
    });
    const incoming = Object.assign(new http.IncomingMessage(socket), {
      method,
      url: target,
      headers,
      rawHeaders: Object.entries(headers).flat(),
      httpVersion: "1.1",
      httpVersionMajor: 1,
      httpVersionMinor: 1,
      complete: true,
    });
    if (body) incoming.push(Buffer.from(body, "latin1"));
    incoming.push(null);

    const outgoing = new http.ServerResponse(incoming);
    outgoing.sendDate = false; // Node reads the real clock for it
    outgoing.assignSocket(socket);
    outgoing.on("finish", () => {
      const status = outgoing.statusCode;
      if (status >= 500 && status !== refused) resolve(failure(status, call, incoming));
      else resolve({ status, headers: headersOf(written) });
      socket.destroy();
    });
    socket.on("close", () => reject("the app closes the connection without a response"));
    Promise.resolve(handler(incoming, outgoing)).catch(reject);
  });
}

/** Express catches an exception, answers 500, and logs the stack a moment later. */
async function failure(status, call, incoming) {
  if (incoming.caught) throw incoming.caught;
  await new Promise(setImmediate);
  const stack = call.loggedStack;
  throw stack ? { stack, toString: () => stack.split(/\n\s+at /)[0] } : `the app answers ${status}`;
}

function headersOf(response) {
  const lines = response.split("\r\n\r\n")[0].matchAll(/\r\n([^:]+): (.*)/g);
  return Object.fromEntries([...lines].map(([, name, value]) => [name.toLowerCase(), value]));
}
