// Makes Date, Temporal and the timers follow the lab's clock.
const timersModule = require("node:timers");
const timersPromises = require("node:timers/promises");
const { promisify } = require("node:util");
const channel = require("./channel.cjs");

const pending = new Set();

class Timer {
  constructor(repeats, callback, delay, ...args) {
    Object.assign(this, { repeats, run: () => callback(...args), delay: Math.max(1, +delay || 0) });
    this.call = channel.currentCall.getStore();
    this.refresh();
  }
  refresh() {
    this.due = channel.monotonic + Math.ceil(this.delay * 1000);
    pending.add(this);
    return this;
  }
  ref() { return this; }
  unref() { return this; }
  hasRef() { return true; }
}

const earliest = () => [...pending].reduce((a, b) => (a && a.due <= b.due ? a : b), null);

/** For the report. Node cannot tell a sleep from a timeout, so it calls none a sleep. */
exports.nextTimer = () => {
  const timer = earliest();
  return timer && { call: timer.call?.id ?? 0, after: timer.due - channel.monotonic, sleep: false };
};

/** Run one timer that is due, if there is one. */
exports.runTimer = () => {
  const timer = earliest();
  if (!timer || timer.due > channel.monotonic) return false;
  if (timer.repeats) timer.refresh();
  else pending.delete(timer);
  channel.currentCall.run(timer.call, timer.run);
  return true;
};

exports.reset = () => pending.clear();

function installTemporal() {
  const { Instant, Now } = Temporal;
  Now.instant = () => new Instant(BigInt(channel.wall) * 1000n + nanosecondOfCall());
  Now.zonedDateTimeISO = (zone = Now.timeZoneId()) => Now.instant().toZonedDateTimeISO(zone);
  Now.plainDateTimeISO = (zone) => Now.zonedDateTimeISO(zone).toPlainDateTime();
  Now.plainDateISO = (zone) => Now.zonedDateTimeISO(zone).toPlainDate();
  Now.plainTimeISO = (zone) => Now.zonedDateTimeISO(zone).toPlainTime();
}

/** Time stands still during a turn, but two requests never read the same nanosecond. */
const nanosecondOfCall = () => BigInt(channel.callId() % 1000);

exports.install = () => {
  const timers = {
    setTimeout: (...args) => new Timer(false, ...args),
    setInterval: (...args) => new Timer(true, ...args),
    clearTimeout: (timer) => void pending.delete(timer),
    clearInterval: (timer) => void pending.delete(timer),
  };
  Object.assign(globalThis, timers);
  Object.assign(timersModule, timers);
  timersPromises.setTimeout = timers.setTimeout[promisify.custom] = (delay, value, { signal } = {}) =>
    new Promise((resolve, reject) => {
      timers.setTimeout(resolve, delay, value);
      signal?.addEventListener("abort", () => reject(signal.reason));
    });
  AbortSignal.timeout = (delay) => {
    const controller = new AbortController();
    timers.setTimeout(() => controller.abort(new DOMException("timed out", "TimeoutError")), delay);
    return controller.signal;
  };

  Date.now = () => Math.floor(channel.wall / 1000);
  globalThis.Date = new Proxy(Date, {
    construct: (real, args, target) => Reflect.construct(real, args.length ? args : [real.now()], target),
    apply: () => String(new Date()),
  });
  if (globalThis.Temporal) installTemporal();
  process.uptime = () => channel.monotonic / 1e6;
  performance.now = () => channel.monotonic / 1000;
  Object.defineProperty(performance, "timeOrigin", { get: () => (channel.wall - channel.monotonic) / 1000 });
  process.hrtime = ([seconds, nanos] = [0, 0]) => {
    const micros = channel.monotonic - seconds * 1e6 - nanos / 1000;
    return [Math.floor(micros / 1e6), (micros % 1e6) * 1000];
  };
  process.hrtime.bigint = () => BigInt(channel.monotonic) * 1000n + nanosecondOfCall();
};
