// The everyday part of Node's Buffer.

import { text } from "turnbox:native";
import { bytesOf, fromCodeUnits, fromUtf16 } from "./bytes.js";

/** @typedef {{ encode(text: string): Uint8Array, decode(bytes: Uint8Array): string }} Codec */

/** @param {string} input As in Node, either alphabet will do, and stray characters are skipped. */
function fromBase64(input) {
  const digits = input
    .split("=", 1)[0]
    .replaceAll("-", "+")
    .replaceAll("_", "/")
    .replace(/[^A-Za-z0-9+/]/g, "");
  return Uint8Array.fromBase64(digits.length % 4 === 1 ? digits.slice(0, -1) : digits);
}

/** @param {string} input */
const codeUnits = (input) => new Uint16Array(input.length).map((_, index) => input.charCodeAt(index));

/** @type {Codec} */
const latin1 = { encode: (input) => new Uint8Array(codeUnits(input)), decode: fromCodeUnits };
/** @type {Codec} */
const utf16le = { encode: (input) => bytesOf(codeUnits(input)), decode: (bytes) => fromUtf16(bytes, true) };

/** @type {Map<string, Codec>} */
const CODECS = new Map(
  Object.entries({
    utf8: { encode: (input) => text.encode(input.toWellFormed()), decode: (bytes) => text.decode(bytes) },
    hex: {
      encode: (input) => Uint8Array.fromHex(/^(?:[0-9a-f]{2})*/i.exec(input)?.[0] ?? ""),
      decode: (bytes) => bytes.toHex(),
    },
    base64: { encode: fromBase64, decode: (bytes) => bytes.toBase64() },
    base64url: { encode: fromBase64, decode: (bytes) => bytes.toBase64({ alphabet: "base64url", omitPadding: true }) },
    ascii: { encode: latin1.encode, decode: (bytes) => fromCodeUnits(bytes.map((byte) => byte & 0x7f)) },
    latin1,
    binary: latin1,
    utf16le,
    ucs2: utf16le,
  }),
);

/** @param {unknown} name */
const findCodec = (name) => CODECS.get(String(name).toLowerCase().replace("-", ""));

/** @param {unknown} name */
function codec(name = "utf8") {
  const found = findCodec(name);
  if (!found) throw new TypeError(`Unknown encoding: ${name}`);
  return found;
}

/**
 * @param {unknown} value
 * @param {unknown} [encoding]
 */
function toBytes(value, encoding) {
  if (typeof value === "number") return Uint8Array.of(value);
  return typeof value === "string" ? codec(encoding).encode(value) : bytesOf(value);
}

/**
 * @param {Uint8Array} bytes
 * @param {Uint8Array} needle
 * @param {number} start
 * @param {1 | -1} step
 */
function scan(bytes, needle, start, step) {
  const last = bytes.length - needle.length;
  const from = Math.max(0, start < 0 ? bytes.length + start : start);
  for (let at = step < 0 ? Math.min(from, last) : from; at >= 0 && at <= last; at += step) {
    let matched = 0;
    while (matched < needle.length && bytes[at + matched] === needle[matched]) matched++;
    if (matched === needle.length) return at;
  }
  return -1;
}

/** Buffer changes the meaning of several methods, so the type checker is not told its parent. */
const Bytes =
  /** @type {new (...args: any[]) => Omit<Uint8Array, "slice" | "fill" | "indexOf" | "lastIndexOf" | "includes" | "toString">} */ (
    Uint8Array
  );

export class Buffer extends Bytes {
  /**
   * @param {any} value
   * @param {any} [encodingOrOffset]
   * @param {number} [length]
   */
  static from(value, encodingOrOffset, length) {
    if (typeof value === "string") return new Buffer(toBytes(value, encodingOrOffset));
    if (value instanceof ArrayBuffer) return new Buffer(value, encodingOrOffset, length);
    if (typeof value !== "object" || value === null)
      throw new TypeError("Buffer.from takes a string, an array or bytes.");
    return new Buffer(value.type === "Buffer" ? value.data : value);
  }

  /**
   * @param {number} size
   * @param {unknown} [fill]
   * @param {string} [encoding]
   */
  static alloc(size, fill, encoding) {
    return fill ? new Buffer(size).fill(fill, 0, size, encoding) : new Buffer(size);
  }

  /** @param {number} size */
  static allocUnsafe(size) {
    return new Buffer(size);
  }

  /** @param {unknown} value */
  static isBuffer(value) {
    return value instanceof Buffer;
  }

  /** @param {unknown} name */
  static isEncoding(name) {
    return findCodec(name) !== undefined;
  }

  /**
   * @param {unknown} value
   * @param {string} [encoding]
   */
  static byteLength(value, encoding) {
    return toBytes(value, encoding).length;
  }

  /** @param {Uint8Array[]} list */
  static concat(list, length = list.reduce((sum, part) => sum + part.length, 0)) {
    const whole = new Buffer(length);
    let offset = 0;
    for (const part of list) {
      const fitting = bytesOf(part).subarray(0, length - offset);
      whole.set(fitting, offset);
      offset += fitting.length;
    }
    return whole;
  }

  /**
   * @param {ArrayLike<number>} a
   * @param {ArrayLike<number>} b
   */
  static compare(a, b) {
    for (let index = 0; index < a.length && index < b.length; index++) {
      if (a[index] !== b[index]) return Math.sign(a[index] - b[index]);
    }
    return Math.sign(a.length - b.length);
  }

  /** @param {string} [encoding] */
  toString(encoding, start = 0, end = this.length) {
    return codec(encoding).decode(bytesOf(this).subarray(start, end));
  }

  toJSON() {
    return { type: "Buffer", data: Array.from(this) };
  }

  /** @param {Uint8Array} other */
  compare(other) {
    return Buffer.compare(this, other);
  }

  /** @param {Uint8Array} other */
  equals(other) {
    return this.compare(other) === 0;
  }

  /**
   * Shares memory with this buffer, as in Node.
   *
   * @param {number} [start]
   * @param {number} [end]
   */
  slice(start, end) {
    return this.subarray(start, end);
  }

  /** @param {Uint8Array} target */
  copy(target, targetStart = 0, start = 0, end = this.length) {
    const part = this.subarray(start, Math.min(end, start + target.length - targetStart));
    target.set(part, targetStart);
    return part.length;
  }

  /**
   * @param {string} input
   * @param {any[]} rest An offset, a length and an encoding, each optional.
   */
  write(input, ...rest) {
    const encoding = typeof rest.at(-1) === "string" ? rest.pop() : undefined;
    const [offset = 0, length = this.length] = rest;
    const bytes = toBytes(input, encoding).subarray(0, Math.min(length, this.length - offset));
    this.set(bytes, offset);
    return bytes.length;
  }

  /**
   * @param {unknown} value
   * @param {any[]} rest A start, an end and an encoding, each optional.
   */
  fill(value, ...rest) {
    const pattern = toBytes(value, typeof rest.at(-1) === "string" ? rest.pop() : undefined);
    const [start = 0, end = this.length] = rest;
    for (let index = start; index < end; index++) this[index] = pattern[(index - start) % pattern.length];
    return this;
  }

  /**
   * @param {unknown} value
   * @param {string} [encoding]
   */
  indexOf(value, start = 0, encoding) {
    return scan(bytesOf(this), toBytes(value, encoding), start, 1);
  }

  /**
   * @param {unknown} value
   * @param {string} [encoding]
   */
  lastIndexOf(value, start = this.length, encoding) {
    return scan(bytesOf(this), toBytes(value, encoding), start, -1);
  }

  /**
   * @param {unknown} value
   * @param {string} [encoding]
   */
  includes(value, start = 0, encoding) {
    return this.indexOf(value, start, encoding) >= 0;
  }
}

/** Node's name for each kind of number, DataView's name, and its size. */
const NUMBERS = /** @type {const} */ ([
  ["Int8", "Int8", 1],
  ["UInt8", "Uint8", 1],
  ["Int16", "Int16", 2],
  ["UInt16", "Uint16", 2],
  ["Int32", "Int32", 4],
  ["UInt32", "Uint32", 4],
  ["BigInt64", "BigInt64", 8],
  ["BigUInt64", "BigUint64", 8],
  ["Float", "Float32", 4],
  ["Double", "Float64", 8],
]);

/** @param {Uint8Array} bytes */
const viewOf = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);

for (const [name, type, size] of NUMBERS) {
  for (const order of size === 1 ? [""] : ["LE", "BE"]) {
    /** @this {Uint8Array} */
    const read = function (offset = 0) {
      return viewOf(this)[`get${type}`](offset, order === "LE");
    };
    /**
     * @this {Uint8Array}
     * @param {never} value
     */
    const write = function (value, offset = 0) {
      viewOf(this)[`set${type}`](offset, value, order === "LE");
      return offset + size;
    };
    for (const spelling of new Set([name, name.replace("UInt", "Uint")])) {
      Object.defineProperties(Buffer.prototype, {
        [`read${spelling}${order}`]: { value: read, writable: true, configurable: true },
        [`write${spelling}${order}`]: { value: write, writable: true, configurable: true },
      });
    }
  }
}
