import { system } from "turnbox:native";
import { inspect } from "./inspect.js";
import { table } from "./table.js";

let indent = "";
let hasRoom = true;
/** @type {Map<string, number>} */
const counts = new Map();
/** @type {Map<string, number>} */
const starts = new Map();

/** @param {unknown} value */
const plain = (value) => (typeof value === "string" ? value : inspect(value));

/** @type {Record<string, (value: any) => string>} */
const PLACEHOLDERS = {
  s: plain,
  d: (value) => inspect(typeof value === "bigint" ? value : Number(value)),
  i: (value) => inspect(typeof value === "bigint" ? value : parseInt(value, 10)),
  f: (value) => inspect(parseFloat(value)),
  j: (value) => JSON.stringify(value),
  o: (value) => inspect(value),
  O: (value) => inspect(value),
  c: () => "",
};

/** @param {unknown[]} values */
function format(values) {
  const [first, ...rest] = values;
  if (typeof first !== "string" || rest.length === 0) return values.map(plain).join(" ");
  const head = first.replace(/%([sdifjoOc%])/g, (whole, letter) => {
    if (letter === "%") return letter;
    return rest.length > 0 ? PLACEHOLDERS[letter](rest.shift()) : whole;
  });
  return [head, ...rest.map(plain)].join(" ");
}

/**
 * @param {string} level
 * @param {unknown[]} values
 */
function print(level, values) {
  if (!hasRoom) return;
  const text = format(values).toWellFormed();
  hasRoom = system.log(level, indent ? indent + text.replaceAll("\n", `\n${indent}`) : text);
}

/** @type {(level: string) => (...values: unknown[]) => void} */
const printer =
  (level) =>
  (...values) =>
    print(level, values);

/** @param {unknown[]} label */
function group(...label) {
  if (label.length > 0) print("log", label);
  indent += "  ";
}

/** @param {unknown[]} values */
function timeLog(label = "default", ...values) {
  const start = starts.get(label);
  if (start === undefined) print("warn", [`No timer is named '${label}'`]);
  else print("log", ["%s: %sms", label, (system.call("elapsed") - start).toFixed(3), ...values]);
}

export const console = {
  log: printer("log"),
  info: printer("info"),
  warn: printer("warn"),
  error: printer("error"),
  debug: printer("debug"),
  trace: printer("debug"),
  group,
  groupCollapsed: group,
  timeLog,

  groupEnd() {
    indent = indent.slice(2);
  },

  /**
   * @param {unknown} value
   * @param {{ depth?: number | null }} [options]
   */
  dir(value, options) {
    print("log", [inspect(value, options?.depth === null ? Infinity : options?.depth)]);
  },

  /**
   * @param {unknown} data
   * @param {string[]} [columns]
   */
  table(data, columns) {
    print("log", [typeof data === "object" && data !== null ? table(data, columns) : data]);
  },

  /**
   * @param {unknown} condition
   * @param {unknown[]} values
   */
  assert(condition, ...values) {
    if (!condition) print("error", [values.length > 0 ? `Assertion failed: ${format(values)}` : "Assertion failed"]);
  },

  count(label = "default") {
    counts.set(label, (counts.get(label) ?? 0) + 1);
    print("log", [`${label}: ${counts.get(label)}`]);
  },

  countReset(label = "default") {
    counts.delete(label);
  },

  time(label = "default") {
    starts.set(label, system.call("elapsed"));
  },

  timeEnd(label = "default") {
    timeLog(label);
    starts.delete(label);
  },
};
