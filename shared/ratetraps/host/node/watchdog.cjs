// Stops a file that computes without end.
const threads = require("node:worker_threads");
const channel = require("./channel.cjs");

const TURN_SECONDS = 2; // of processor time, so that a busy machine changes nothing
const LOAD_SECONDS = 10;

// An endless loop blocks the main thread, so another one watches. `turn` holds the number of the
// current turn and its allowance in seconds.
function watch({ turn }) {
  const seconds = () => Object.values(process.cpuUsage()).reduce((a, b) => a + b) / 1e6;
  let [seen, since] = [-1, 0];
  setInterval(() => {
    // The main thread may change these at any moment, so each is read once, and the number last.
    const allowance = Atomics.load(turn, 1);
    const number = Atomics.load(turn, 0);
    if (number !== seen || !allowance) [seen, since] = [number, seconds()];
    if (!allowance || seconds() - since <= allowance) return;
    channel.outbox = [{ type: "quit", place: "", reason: "an endless loop?", slow: true }];
    channel.report(null);
    process.kill(process.pid, "SIGKILL");
  }, 200);
}

if (!threads.isMainThread) watch(threads.workerData);

const turn = new Int32Array(new SharedArrayBuffer(8));
exports.beginTurn = (loading) => turn.set([turn[0] + 1, loading ? LOAD_SECONDS : TURN_SECONDS]);
exports.endTurn = () => turn.set([turn[0] + 1, 0]);

exports.install = () => new threads.Worker(__filename, { workerData: { turn } }).unref();
