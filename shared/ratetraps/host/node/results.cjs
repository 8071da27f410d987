// Turns what a function returned or threw into the fields of a message for the lab.
const channel = require("./channel.cjs");
const lines = require("./lines.cjs");

/** An array or a plain object is true whatever it holds, so it has no truth of its own. */
function truthOf(value) {
  const primitive = Buffer.isBuffer(value) ? value.toString() : value?.valueOf?.() ?? value;
  return Object(primitive) === primitive ? null : Boolean(primitive);
}

function simplify(key, value) {
  if (Buffer.isBuffer(this[key])) return this[key].toString();
  return typeof value === "bigint" ? Number(value) : value;
}

exports.result = (value) => {
  let plain;
  try {
    plain = JSON.parse(JSON.stringify(value, simplify) ?? "null");
  } catch {
    plain = `<${value.constructor?.name}>`; // it refers to itself
  }
  return { value: plain, truth: truthOf(value) };
};

/** An error from Redis is made where the reply is parsed, so its stack has no line of the file. */
exports.error = (call, error) => {
  const line = channel.line(error) ?? lines.ofLastCommand(call);
  return { text: `${channel.place(line)}: ${String(error).slice(0, 400)}` };
};
