// A file's content in the encodings that `fs` offers.

import { Misuse, flag, options, optionalString, wrongType } from "./arguments.js";

/** @import { Encoding } from "@arg/sdk" */
/** @import { Content, Form, Precondition } from "./bridge.js" */

/**
 * @param {unknown} name
 * @returns {Encoding}
 */
function encodingNamed(name) {
  const lower = optionalString(name, "encoding")?.toLowerCase() ?? "utf-8";
  if (lower === "utf-8" || lower === "utf8") return "utf-8";
  if (lower === "base64" || lower === "bytes") return lower;
  throw new Misuse(
    `\`encoding\` must be "utf-8", "base64" or "bytes", not "${name}" (for another, decode the bytes with TextDecoder)`,
  );
}

// Node has these two only from version 25.

/** @param {Uint8Array} bytes */
function toBase64(bytes) {
  return bytes.toBase64?.() ?? /** @type {any} */ (globalThis).Buffer.from(bytes).toString("base64");
}

/** @param {string} text */
function fromBase64(text) {
  return Uint8Array.fromBase64?.(text) ?? Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
}

/**
 * As in Node, a string in place of the options is the encoding.
 *
 * @param {unknown} given
 */
export function withEncoding(given) {
  return typeof given === "string" ? { encoding: given } : given;
}

/**
 * How to ask the host for a file, and how to hand it to the script.
 *
 * @param {unknown} given
 * @returns {{ form: Form, present(content: Content): any }}
 */
export function reading(given) {
  const encoding = encodingNamed(options(withEncoding(given), "encoding").encoding);
  return {
    form: encoding === "utf-8" ? "text" : "bytes",
    present: (content) => (encoding === "base64" && typeof content !== "string" ? toBase64(content) : content),
  };
}

/**
 * @param {unknown} data
 * @param {unknown} encoding
 * @returns {Content}
 */
export function writable(data, encoding) {
  const isBase64 = encodingNamed(encoding) === "base64";
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (typeof data !== "string") throw wrongType("content", "a string or bytes (for JSON, use fs.writeJSON)", data);
  if (!isBase64) return data.toWellFormed();
  try {
    return fromBase64(data);
  } catch {
    throw new Misuse("`content` is not valid base64");
  }
}

/**
 * @param {{ baseRevision?: unknown, createOnly?: unknown }} given
 * @returns {Precondition}
 */
export function precondition({ baseRevision, createOnly }) {
  const revision = optionalString(baseRevision, "baseRevision");
  if (!flag(createOnly, "createOnly")) return revision;
  if (revision !== undefined) throw new Misuse("`createOnly` and `baseRevision` cannot both hold");
  return null;
}
