import { text } from "turnbox:native";
import { bytesOf, fromCodeUnits, fromUtf16 } from "./bytes.js";

export class TextEncoder {
  get encoding() {
    return "utf-8";
  }

  encode(input = "") {
    return text.encode(String(input).toWellFormed());
  }

  /**
   * @param {string} input
   * @param {Uint8Array} destination
   */
  encodeInto(input, destination) {
    const fitting = this.encode(input).subarray(0, destination.length);
    const whole = fitting.subarray(0, fitting.length - unfinishedUtf8(fitting));
    destination.set(whole);
    return { read: text.decode(whole, false)?.length, written: whole.length };
  }
}

/**
 * How many bytes at the end begin a character that is not all there.
 *
 * @param {Uint8Array} bytes
 */
function unfinishedUtf8(bytes) {
  for (let back = 1; back <= Math.min(3, bytes.length); back++) {
    const leadingOnes = Math.clz32(~bytes[bytes.length - back] << 24);
    if (leadingOnes !== 1) return leadingOnes > back && leadingOnes <= 4 ? back : 0;
  }
  return 0;
}

/**
 * @typedef {object} Codec
 * @property {string[]} labels The first is its name.
 * @property {(bytes: Uint8Array) => number} unfinished
 * @property {(bytes: Uint8Array, fatal: boolean) => string | undefined} decode
 */

/**
 * @param {boolean} isLittleEndian
 * @param {string[]} labels
 * @returns {Codec}
 */
const utf16 = (isLittleEndian, ...labels) => ({
  labels,
  unfinished(bytes) {
    const odd = bytes.length % 2;
    const high = bytes[bytes.length - odd - (isLittleEndian ? 1 : 2)];
    return odd + ((high & 0xfc) === 0xd8 ? 2 : 0);
  },
  decode(bytes, fatal) {
    const units = fromUtf16(bytes, isLittleEndian) + (bytes.length % 2 ? "\ud800" : "");
    return fatal && !units.isWellFormed() ? undefined : units.toWellFormed();
  },
});

/** What Windows-1252 has at 0x80 to 0x9F, where Latin-1 has control characters. */
const WINDOWS_1252 = "€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";

/** @type {Codec[]} */
const CODECS = [
  { labels: ["utf-8", "utf8", "unicode-1-1-utf-8"], unfinished: unfinishedUtf8, decode: text.decode },
  utf16(true, "utf-16le", "utf-16"),
  utf16(false, "utf-16be"),
  {
    labels: ["windows-1252", "cp1252", "latin1", "iso-8859-1", "ascii", "us-ascii"],
    unfinished: () => 0,
    decode: (bytes) => fromCodeUnits(bytes).replace(/[\x80-\x9f]/g, (unit) => WINDOWS_1252[unit.charCodeAt(0) - 0x80]),
  },
];

export class TextDecoder {
  #codec;
  #held = new Uint8Array();
  #isAtStart = true;

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    const codec = CODECS.find(({ labels }) => labels.includes(String(label).trim().toLowerCase()));
    if (!codec) {
      throw new RangeError(
        `The encoding "${label}" is not supported. Use ${CODECS.map((c) => c.labels[0]).join(", ")}.`,
      );
    }
    this.#codec = codec;
    this.encoding = codec.labels[0];
    this.fatal = Boolean(fatal);
    this.ignoreBOM = Boolean(ignoreBOM);
  }

  /** @param {unknown} input */
  decode(input = new Uint8Array(), { stream = false } = {}) {
    let bytes = bytesOf(input);
    if (this.#held.length > 0) bytes = new Uint8Array([...this.#held, ...bytes]);
    const end = bytes.length - (stream ? this.#codec.unfinished(bytes) : 0);
    this.#held = bytes.slice(end);

    const decoded = this.#codec.decode(bytes.subarray(0, end), this.fatal);
    if (decoded === undefined) throw new TypeError(`The data is not valid ${this.encoding}.`);
    const dropsMark = this.#isAtStart && !this.ignoreBOM && decoded.startsWith("\ufeff");
    this.#isAtStart = !stream || (this.#isAtStart && decoded === "");
    return dropsMark ? decoded.slice(1) : decoded;
  }
}
