// The values of an `exact` call. A type that JSON lacks travels as { $type, value }.
const { inspect } = require("node:util");

function encode(key, value) {
  const original = this[key]; // before its toJSON
  if (original instanceof Uint8Array) return { $type: "bytes", value: Buffer.from(original).toString("latin1") };
  if (typeof original === "bigint") return { $type: "int", value: String(original) };
  if (typeof original === "number" && !Number.isFinite(original)) return { $type: "float", value: String(original) };
  if (original instanceof Set) return { $type: "set", value: [...original] };
  if (original instanceof Map) return { $type: "dict", value: [...original] };
  if (original instanceof Date) return { $type: "datetime", value };
  return value;
}

const decode = (_key, value) => (value?.$type === "bytes" ? Buffer.from(value.value, "latin1") : value);

exports.args = ([text]) => JSON.parse(text, decode);

exports.result = (value) => ({
  value: { returned: JSON.stringify(value, encode) ?? "null", text: inspect(value, { breakLength: Infinity }) },
  truth: null,
});
