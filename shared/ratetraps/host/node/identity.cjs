// Gives each server its own host name, process id and random numbers, which can be repeated.
const crypto = require("node:crypto");
const os = require("node:os");

let [entropy, machine, draws] = ["", "", 0];
const draw = (size) =>
  crypto.createHash("shake256", { outputLength: size }).update(entropy + draws++).digest();

/** Node's workers each run the file themselves, so a parent gives them only its host name. */
exports.become = (name, parent, seed) => {
  [entropy, machine, draws] = [seed + name, parent ?? name, 0];
  Object.defineProperty(process, "pid", { value: 1000 + name.charCodeAt(0), configurable: true });
};

exports.install = () => {
  Math.random = () => draw(6).readUIntBE(0, 6) / 2 ** 48;
  crypto.randomBytes = (size, callback) => (callback ? process.nextTick(callback, null, draw(size)) : draw(size));
  crypto.randomUUID = crypto.webcrypto.randomUUID = () =>
    draw(16).toString("hex").replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  os.availableParallelism = () => 2; // a pool's size may follow from it, and a verdict must not
  os.hostname = () => `server-${machine.toLowerCase()}`;
};
