// Between JavaScript's values and JSON, with nothing lost on the way.

import { Misuse, wrongType } from "./arguments.js";
import { toBase64 } from "./content.js";

const { parse, stringify, rawJSON } = /** @type {any} */ (JSON);
const ITERATOR = Object.getPrototypeOf(Object.getPrototypeOf([].values()));
const TOO_OLD = "An integer over 2^53 needs Node 22 to stay exact.";

/**
 * As `JSON.parse`, but an integer that a number cannot hold is a BigInt.
 *
 * @param {string} text
 */
export function parseExactly(text) {
  /** @type {(key: string, value: unknown, context?: { source: string }) => unknown} */
  const revive = (_, value, context) => {
    if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
    if (context === undefined) throw new RangeError(TOO_OLD);
    return /[.e]/i.test(context.source) ? value : BigInt(context.source);
  };
  return parse(text, revive);
}

/**
 * What `JSON.stringify` writes as this integer.
 *
 * @param {bigint} value
 */
export function digitsOf(value) {
  if (rawJSON === undefined) throw new TypeError(TOO_OLD);
  return rawJSON(String(value));
}

/** @param {unknown} key One of a Map's. Objects would all be "[object Object]". */
const keyText = (key) => (String(key) === "[object Object]" ? stringify(key) : String(key));

/**
 * Gives an object in JSON's own types, one level deep.
 *
 * @param {any} value
 */
export function plain(value) {
  if (value instanceof ArrayBuffer) return toBase64(new Uint8Array(value));
  if (value instanceof Uint8Array || value instanceof DataView) {
    return toBase64(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
  }
  if ([Number, String, Boolean, BigInt].some((type) => value instanceof type)) return value.valueOf();
  if (typeof value.toJSON === "function") return value.toJSON();
  if (value instanceof Map) return Object.fromEntries(Array.from(value, ([key, item]) => [keyText(key), item]));
  if (value instanceof Error) return { name: value.name, message: value.message, ...Object(value) };
  return value instanceof RegExp || value instanceof URLSearchParams ? String(value) : value;
}

/** @param {any} value */
export const isList = (value) =>
  Array.isArray(value) ||
  value instanceof Set ||
  Object.prototype.isPrototypeOf.call(ITERATOR, value) ||
  ArrayBuffer.isView(value);

/**
 * @param {unknown} whole
 * @param {string} name
 * @param {number | undefined} indent
 * @param {Map<unknown, unknown>} known What each object has become, since an iterator can be read only once.
 * @param {(promise: PromiseLike<unknown>) => unknown} meet Gives what stands for a promise.
 * @returns {string}
 */
function convert(whole, name, indent, known, meet) {
  /** @type {(value: any) => unknown} */
  const simplify = (value) => {
    if (typeof value === "bigint") return digitsOf(value);
    if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
    if (typeof value.then === "function") return known.has(value) ? simplify(known.get(value)) : meet(value);
    if (Object.getPrototypeOf(value) === Object.prototype && !value.toJSON) return value;
    if (!known.has(value)) {
      const simple = plain(value);
      known.set(value, isList(simple) ? Array.from(simple) : simple);
    }
    const simple = known.get(value);
    return typeof simple === "bigint" ? digitsOf(simple) : simple;
  };
  /** @type {(this: any, key: string) => unknown} */
  function replace(key) {
    return simplify(this[key]);
  }
  let text;
  try {
    text = stringify(whole, replace, indent);
  } catch (error) {
    const isNoJson = error instanceof TypeError && !(error instanceof Misuse);
    throw isNoJson ? new Misuse(`\`${name}\` is not JSON: ${error.message}`) : error;
  }
  if (text === undefined) throw wrongType(name, "a JSON value", whole);
  return text;
}

/**
 * Whether it has what `JSON.stringify` makes of a Map, a Set, a promise or bytes.
 *
 * @param {string} text
 */
const mayHaveLoss = (text) => text.includes("{}") || text.includes('{"0":') || text.includes('{"type":"Buffer"');

/**
 * An argument as JSON.
 *
 * @param {unknown} value
 * @param {string} name
 * @returns {string}
 */
export function json(value, name) {
  try {
    const text = stringify(value);
    if (typeof value === "object" ? !mayHaveLoss(text) : text !== undefined) return text;
  } catch {
    // The slower way says what is wrong, if anything is.
  }
  return convert(value, name, undefined, new Map(), (promise) => {
    throw wrongType(name, "a JSON value", promise);
  });
}

/**
 * A file's JSON, once the promises in it have settled.
 *
 * @param {unknown} value
 * @param {Map<unknown, unknown>} [known]
 * @returns {string | Promise<string>}
 */
export function jsonFile(value, known = new Map()) {
  /** @type {PromiseLike<unknown>[]} */
  const pending = [];
  const text = convert(value, "value", 2, known, (promise) => {
    pending.push(promise.then((settled) => known.set(promise, settled)));
    return null;
  });
  return pending.length === 0 ? `${text}\n` : Promise.all(pending).then(() => jsonFile(value, known));
}
