// A script's result, as JSON.

import { isList, plain } from "../../../sdk-guest/js/json.js";
import { issue } from "./faults.js";

/** Common JSON readers stop at 128 levels, and the result is wrapped in a few more. */
const MAX_DEPTH = 120;

/** @typedef {(string | Text)[]} Text JSON in pieces, with a nested list for each promise. */

const { stringify } = JSON;

/** @param {string} text */
const quote = (text) => stringify(text.toWellFormed());

/**
 * @param {unknown} result
 * @param {number} limit
 * @returns {Promise<string>}
 */
export const serialize = (result, limit) =>
  new Promise((resolve, reject) => serializeTo(result, limit, resolve, reject));

/**
 * @param {unknown} result
 * @param {number} limit
 * @param {(json: string) => void} succeed
 * @param {(error: unknown) => void} fail
 */
function serializeTo(result, limit, succeed, fail) {
  /** @type {Text} */
  const whole = [];
  let size = 0;
  let unfinished = 0;

  /**
   * @param {Text} text
   * @param {string} piece
   */
  function put(text, piece) {
    size += piece.length;
    if (size > limit) {
      throw issue("too_large", `The result is over ${limit} bytes of JSON. Return a summary, or write it to a file.`);
    }
    text.push(piece);
  }

  /**
   * @param {Text} text
   * @param {any} value
   * @param {unknown[]} ancestors
   * @returns {void}
   */
  function write(text, value, ancestors) {
    if (typeof value === "string" || typeof value === "bigint") return put(text, quote(String(value)));
    if (typeof value !== "object" || value === null) {
      return put(text, typeof value === "function" ? "null" : (stringify(value) ?? "null"));
    }
    if (ancestors.includes(value)) return put(text, '"[Circular]"');
    if (ancestors.length >= MAX_DEPTH) {
      throw issue("too_large", `The result is nested over ${MAX_DEPTH} levels deep. Flatten it.`);
    }
    if (typeof value.then === "function") return writeLater(text, value, [...ancestors]);

    const isSimple = Array.isArray(value) || (Object.getPrototypeOf(value) === Object.prototype && !value.toJSON);
    const simple = isSimple ? value : plain(value);
    if (typeof simple !== "object" || simple === null) return write(text, simple, ancestors);
    ancestors.push(value);
    if (Array.isArray(simple) || (!isSimple && isList(simple))) writeList(text, simple, ancestors);
    else writeObject(text, simple, ancestors);
    ancestors.pop();
  }

  /** @type {typeof write} */
  function writeList(text, items, ancestors) {
    let before = "[";
    for (const item of items) {
      put(text, before);
      write(text, item, ancestors);
      before = ",";
    }
    put(text, before === "[" ? "[]" : "]");
  }

  /** @type {typeof write} */
  function writeObject(text, object, ancestors) {
    let before = "{";
    for (const [key, item] of Object.entries(object)) {
      if (typeof item === "function" || typeof item === "symbol") continue;
      put(text, `${before}${quote(key)}:`);
      write(text, item, ancestors);
      before = ",";
    }
    put(text, before === "{" ? "{}" : "}");
  }

  /** @type {typeof write} */
  function writeLater(text, promise, ancestors) {
    /** @type {Text} */
    const gap = [];
    text.push(gap);
    unfinished++;
    Promise.resolve(promise).then((value) => fill(gap, value, ancestors), fail);
  }

  /** @type {typeof write} */
  function fill(text, value, ancestors) {
    try {
      write(text, value, ancestors);
      if (unfinished-- === 0) succeed(joined(whole));
    } catch (error) {
      fail(error);
    }
  }

  fill(whole, result, []);
}

/**
 * @param {Text} text
 * @returns {string}
 */
function joined(text) {
  return text.map((piece) => (typeof piece === "string" ? piece : joined(piece))).join("");
}
