import { text } from "turnbox:native";
import { bytesOf } from "./bytes.js";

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
    const bytes = this.encode(input);
    let written = Math.min(bytes.length, destination.length);
    while ((bytes[written] & 0xc0) === 0x80) written--;
    destination.set(bytes.subarray(0, written));
    return { read: text.decode(bytes.subarray(0, written)).length, written };
  }
}

export class TextDecoder {
  /** @type {ReturnType<typeof text.decoder> | undefined} That of the stream which is under way. */
  #decode;

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    const name = text.encodingName(String(label));
    if (!name)
      throw new RangeError(`The encoding "${label}" is not supported. Give a WHATWG label, such as shift_jis.`);
    this.encoding = name;
    this.fatal = Boolean(fatal);
    this.ignoreBOM = Boolean(ignoreBOM);
  }

  /** @param {unknown} input */
  decode(input = new Uint8Array(), { stream = false } = {}) {
    const bytes = bytesOf(input);
    this.#decode ??= text.decoder(this.encoding, this.fatal, this.ignoreBOM);
    const decoded = this.#decode(bytes, !stream);
    if (!stream || decoded === undefined) this.#decode = undefined;
    if (decoded === undefined) throw new TypeError(`The data is not valid ${this.encoding}.`);
    return decoded;
  }
}
