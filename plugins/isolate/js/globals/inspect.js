// Shows a value as Node's console does, though to a greater depth.

import { bytesOf } from "./bytes.js";
import { URLSearchParams } from "./search-params.js";
import { URL } from "./url.js";

const MAX_DEPTH = 6;
const MAX_ITEMS = 100;
const LINE_WIDTH = 76;
/** Shared parts can make a small value enormous when written out. */
const MAX_VALUES = 50_000;

/** @param {string} text */
function quoted(text) {
  const escaped = JSON.stringify(text);
  return text.includes("'") ? escaped : `'${escaped.slice(1, -1).replaceAll('\\"', '"')}'`;
}

/** @param {string | symbol} key */
function keyText(key) {
  if (typeof key === "symbol") return `[${key.toString()}]`;
  return /^[A-Za-z_][\w]*$/.test(key) ? key : quoted(key);
}

/**
 * The text of a value that has no parts to show, or undefined.
 *
 * @param {any} value
 */
function atom(value) {
  if (typeof value === "string") return quoted(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") {
    const isClass = Function.prototype.toString.call(value).startsWith("class");
    const name = typeof value.name === "string" ? value.name : "";
    return isClass ? `[class ${name || "(anonymous)"}]` : `[Function${name ? `: ${name}` : " (anonymous)"}]`;
  }
  if (typeof value !== "object" || value === null) return Object.is(value, -0) ? "-0" : String(value);
  if (value instanceof Date) return value.toJSON() ?? "Invalid Date";
  if (value instanceof RegExp) return String(value);
  if (value instanceof URL || value instanceof URLSearchParams) return `${value.constructor.name} { ${value} }`;
  if (value instanceof ArrayBuffer) return `ArrayBuffer { byteLength: ${value.byteLength} }`;
  if (value instanceof Uint8Array && value.constructor.name === "Buffer") {
    const more = value.length > 50 ? ` ... ${value.length - 50} more bytes` : "";
    return `<Buffer${bytesOf(value).subarray(0, 50).toHex().replace(/../g, " $&")}${more}>`;
  }
  return undefined;
}

/**
 * @param {string} opening
 * @param {string[]} parts
 * @param {string} closing
 * @param {number} depth
 */
function layOut(opening, parts, closing, depth) {
  if (parts.length === 0) return opening + closing;
  const line = `${opening} ${parts.join(", ")} ${closing}`;
  if (line.length + depth * 2 <= LINE_WIDTH && !line.includes("\n")) return line;
  const areShort = closing === "]" && parts.every((part) => part.length <= 16 || part.startsWith("... "));
  const lines = [parts[0]];
  for (const part of parts.slice(1)) {
    const last = lines.length - 1;
    if (areShort && lines[last].length + part.length + depth * 2 < LINE_WIDTH - 4) lines[last] += `, ${part}`;
    else lines.push(part);
  }
  return `${opening}\n  ${lines.join(",\n").replaceAll("\n", "\n  ")}\n${closing}`;
}

/** @param {unknown} root */
export function inspect(root, maxDepth = MAX_DEPTH) {
  /** @type {unknown[]} */
  const ancestors = [];
  let shown = 0;

  /**
   * @param {any} value
   * @returns {string}
   */
  function show(value) {
    const simple = atom(value);
    if (simple !== undefined) return simple;
    if (ancestors.includes(value)) return "[Circular]";
    const type = Object.getPrototypeOf(value)?.constructor?.name ?? "[Object: null prototype]";
    if (ancestors.length > maxDepth || shown++ > MAX_VALUES) return `[${type}]`;

    ancestors.push(value);
    const isList = Array.isArray(value) || (ArrayBuffer.isView(value) && !(value instanceof DataView));
    const size = isList
      ? Reflect.get(value, "length")
      : value instanceof Map || value instanceof Set
        ? value.size
        : undefined;
    const parts = size === undefined ? properties(value) : items(value, size);
    ancestors.pop();

    const label =
      value instanceof Error ? `${value.name}: ${value.message}` : size === undefined ? type : `${type}(${size})`;
    if (value instanceof Error && parts.length === 0) return label;
    const prefix = type === "Object" || type === "Array" ? "" : `${label} `;
    return layOut(prefix + (isList ? "[" : "{"), parts, isList ? "]" : "}", ancestors.length);
  }

  /**
   * @param {Iterable<any>} collection
   * @param {number} size
   */
  function items(collection, size) {
    const first = Iterator.from(collection).take(MAX_ITEMS).toArray();
    const parts = first.map((item) =>
      collection instanceof Map ? `${show(item[0])} => ${show(item[1])}` : show(item),
    );
    const more = size - first.length;
    return more > 0 ? [...parts, `... ${more} more item${more > 1 ? "s" : ""}`] : parts;
  }

  /** @param {object} object */
  function properties(object) {
    return Reflect.ownKeys(object).flatMap((key) => {
      const { enumerable, get, set, value } = Object.getOwnPropertyDescriptor(object, key) ?? {};
      if (!enumerable) return object instanceof Error && key === "cause" ? `[cause]: ${show(value)}` : [];
      const accessor = [get && "Getter", set && "Setter"].filter(Boolean).join("/");
      return `${keyText(key)}: ${accessor ? `[${accessor}]` : show(value)}`;
    });
  }

  return show(root);
}
