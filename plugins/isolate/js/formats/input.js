// What the formats take: text, bytes, or either.

import { wrongType } from "../../../../sdk-guest/js/arguments.js";

/** @param {unknown} value */
function asBytes(value) {
  if (value instanceof ArrayBuffer) return new Uint8Array(value);
  return ArrayBuffer.isView(value) ? new Uint8Array(value.buffer, value.byteOffset, value.byteLength) : undefined;
}

/**
 * @param {unknown} value
 * @param {string} name
 */
export function bytes(value, name) {
  const given = asBytes(value);
  if (given === undefined) throw wrongType(name, "bytes, such as fs.readBytes gives", value);
  return given;
}

/**
 * @param {unknown} value
 * @param {string} name
 */
export function textOrBytes(value, name) {
  const given = typeof value === "string" ? value.toWellFormed() : asBytes(value);
  if (given === undefined) throw wrongType(name, "text or bytes", value);
  return given;
}

/**
 * @param {unknown} value
 * @param {string} name
 */
export function optionalCount(value, name) {
  if (value == null) return undefined;
  if (typeof value === "number" && value >= 0 && value < 2 ** 32) return Math.round(value);
  throw wrongType(name, "a number from 0", value);
}

let lastId = 0;

/** For something that a library keeps open. */
export const newId = () => ++lastId;
