// Turns what a function returned or threw into the fields of a message for the lab.
const channel = require("./channel.cjs");
const lines = require("./lines.cjs");
const { MAX_TEXT } = require("./output.cjs");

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

/** tsx gives a syntax error's place in its message: "Transform failed...\n/a/b.ts:3:7: ERROR: why". */
function syntaxError(error) {
  const found = error?.name === "TransformError" && error.message.match(/([^/\n]+):(\d+):\d+: ERROR: (.*)/);
  return found && `${found[1]}, line ${found[2]}: SyntaxError: ${found[3]}`;
}

exports.error = (call, error) => {
  // An error from Redis is made where the reply is parsed, so its stack has no line of the file.
  const position = channel.position(error) ?? lines.ofLastCommand(call);
  let text = String(error).replace(/\nRequire stack:.*/s, "").slice(0, MAX_TEXT);
  if (text === "ReferenceError: Redis is not defined") text += ". Hint: import it without `type`";
  return { text: syntaxError(error) || `${channel.placeOf(position)}: ${text}` };
};
