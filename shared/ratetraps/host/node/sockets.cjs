// Sockets whose bytes travel over the channel, and whose timeouts run on the lab's clock.
const dgram = require("node:dgram");
const net = require("node:net");
const { Duplex } = require("node:stream");
const channel = require("./channel.cjs");

const ADDRESS = (exports.ADDRESS = { host: "127.0.0.1", port: 1 });
const SENTINEL_PORT = 26379;
const connected = new Map();
let numbers = 0;
let onUse = () => {};

class SimulatedSocket extends Duplex {
  connecting = true;
  awaitsLab = true;
  number = numbers++;
  call = channel.currentCall.getStore();

  constructor() {
    super({ allowHalfOpen: false });
    connected.set(this.number, this);
    this.cork(); // writes wait for the connection
    channel.send("open", { socket: this.number });
    onUse();
  }
  handle({ type, data }) {
    this.idleTimer?.refresh();
    this.awaitsLab = false;
    if (type === "opened") {
      this.connecting = false;
      this.uncork();
      this.emit("connect");
      this.emit("ready");
    } else if (type === "refused") {
      this.destroy(Object.assign(new Error("connect ECONNREFUSED"), { code: "ECONNREFUSED" }));
    } else {
      this.push(type === "data" ? Buffer.from(data, "latin1") : null);
    }
  }
  _read() {}
  _write(data, _encoding, done) {
    this.idleTimer?.refresh();
    if (connected.has(this.number)) channel.send("send", { socket: this.number, data: data.toString("latin1") });
    this.awaitsLab = true;
    onUse();
    done();
  }
  _final(done) {
    done();
    this.push(null);
  }
  _destroy(error, done) {
    this.setTimeout(0);
    if (connected.delete(this.number)) channel.send("close", { socket: this.number });
    done(error);
  }
  setTimeout(delay, callback) {
    clearTimeout(this.idleTimer);
    this.idleTimer = delay > 0 ? setTimeout(() => this.emit("timeout"), delay) : null;
    if (callback && delay > 0) this.once("timeout", callback);
    return this;
  }
  setNoDelay() { return this; }
  setKeepAlive() { return this; }
  ref() { return this; }
  unref() { return this; }
}

/** `connect` takes options, a path, or a port and a host. Node passes these on inside an array. */
function addressOf(args) {
  const [first, second] = args.flat();
  if (typeof first === "object" && first !== null) return first;
  if (Number.isNaN(Number(first))) return { path: String(first) };
  return { port: first, host: typeof second === "string" ? second : undefined };
}

function forbidConnection({ path, host = "localhost", port }) {
  const advice = channel.isApp
    ? "If that is its Redis, have the app read the URL from the variable that --redis-env names. " +
      "If not, pick a --path that does without it"
    : Number(port) === SENTINEL_PORT
      ? "The lab has no Sentinel. Build a plain client from the url in `connect(url)`"
      : "Use the `redis` argument, or build a client from the url in `connect(url)`";
  channel.quit(`opens a connection of its own, to ${path || (port ? `${host}:${port}` : "elsewhere")}. ${advice}`);
}

function connect(...args) {
  const address = addressOf(args);
  // tsx looks for a parent tsx on a pipe. It gets a socket that never connects.
  if (/tsx-.*\.pipe$/.test(address.path)) return new net.Socket();
  if (address.host !== ADDRESS.host || Number(address.port) !== ADDRESS.port) forbidConnection(address);
  const socket = new SimulatedSocket();
  if (typeof args.at(-1) === "function") socket.once("connect", args.at(-1));
  return socket;
}

exports.deliver = (message) => {
  const socket = connected.get(message.socket);
  if (socket) channel.currentCall.run(socket.call, () => socket.handle(message));
};

/** Resolves when a socket is next opened or written to. */
exports.nextUse = () => new Promise((resolve) => (onUse = resolve));
exports.awaitsLab = () => [...connected.values()].some((socket) => socket.awaitsLab);

/** The last run's client is abandoned without being told, or it would reconnect. */
exports.reset = () => connected.clear();

exports.install = () => {
  net.createConnection = net.connect = connect;
  net.Socket.prototype.connect = (...args) => forbidConnection(addressOf(args));
  net.Server.prototype.listen = () =>
    channel.quit("listens on a port, which the lab cannot control. Call the limiter directly");
  // A datagram's port and host come last, or just before the callback.
  dgram.Socket.prototype.send = dgram.Socket.prototype.connect = (...args) => {
    const at = args.findLastIndex((arg) => typeof arg === "number");
    forbidConnection(addressOf(args.slice(at)));
  };
};
