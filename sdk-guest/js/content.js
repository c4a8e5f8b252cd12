// A file's content in the encodings that `fs` offers.

import { Misuse, flag, options, optionalString, wrongType } from "./arguments.js";

/** @typedef {string | Uint8Array} Content */

/** @param {unknown} name */
const encodingNamed = (name) => optionalString(name, "encoding")?.toLowerCase();

/**
 * The encoding of text, if one is stated. The host knows which there are.
 *
 * @param {unknown} name
 */
export function textEncoding(name) {
  const label = encodingNamed(name);
  return label === "base64" || label === "bytes" ? undefined : label;
}

// Node has these two only from version 25.

/** @param {Uint8Array} bytes */
export function toBase64(bytes) {
  return bytes.toBase64?.() ?? /** @type {any} */ (globalThis).Buffer.from(bytes).toString("base64");
}

/** @param {string} text */
export function fromBase64(text) {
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
 * @returns {{ form: "text" | "bytes", label: string | undefined, present(content: Content): any }}
 */
export function reading(given) {
  const encoding = encodingNamed(options(withEncoding(given), "encoding").encoding);
  const label = textEncoding(encoding);
  return {
    form: encoding === label ? "text" : "bytes",
    label,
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
 * @returns {"any" | "absent" | { revision: string }}
 */
export function precondition({ baseRevision, createOnly }) {
  const revision = optionalString(baseRevision, "baseRevision");
  if (!flag(createOnly, "createOnly")) return revision === undefined ? "any" : { revision };
  if (revision !== undefined) throw new Misuse("`createOnly` and `baseRevision` cannot both hold");
  return "absent";
}
