import { system, text } from "turnbox:native";
import { bytesOf } from "./bytes.js";

const MAX_RANDOM_BYTES = 65536;

export const crypto = {
  /**
   * @template {ArrayBufferView} T
   * @param {T} array
   */
  getRandomValues(array) {
    if (!ArrayBuffer.isView(array) || !/Int|Uint/.test(Object.prototype.toString.call(array))) {
      throw new DOMException("getRandomValues takes a typed array of integers.", "TypeMismatchError");
    }
    if (array.byteLength > MAX_RANDOM_BYTES) {
      throw new DOMException(`getRandomValues fills at most ${MAX_RANDOM_BYTES} bytes.`, "QuotaExceededError");
    }
    bytesOf(array).set(/** @type {Uint8Array} */ (system.call("random", array.byteLength)));
    return array;
  },

  randomUUID() {
    const bytes = /** @type {Uint8Array} */ (system.call("random", 16));
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    return bytes.toHex().replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  },

  subtle: {
    /**
     * @param {string | { name: string }} algorithm
     * @param {unknown} data
     */
    async digest(algorithm, data) {
      const name = String(typeof algorithm === "string" ? algorithm : algorithm?.name);
      const digest = text.digest(name.toUpperCase(), bytesOf(data));
      if (digest) return digest.buffer;
      throw new DOMException(`${name} is not one of SHA-1, SHA-256, SHA-384 and SHA-512.`, "NotSupportedError");
    },
  },
};
