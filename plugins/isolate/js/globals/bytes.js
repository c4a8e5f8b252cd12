/**
 * A plain view of the bytes of an ArrayBuffer, a typed array or a DataView.
 *
 * @param {unknown} source
 */
export function bytesOf(source) {
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  throw new TypeError("Expected an ArrayBuffer or a typed array. Turn text into bytes with TextEncoder.");
}

/**
 * The string with these UTF-16 code units.
 *
 * @param {Uint8Array | Uint16Array} units
 */
export function fromCodeUnits(units) {
  // Few enough arguments for one call.
  const step = 8192;
  let text = "";
  for (let start = 0; start < units.length; start += step) {
    text += String.fromCharCode(...units.subarray(start, start + step));
  }
  return text;
}

/**
 * Reads pairs of bytes as code units. An odd byte at the end is left out.
 *
 * @param {Uint8Array} bytes
 * @param {boolean} isLittleEndian
 */
export function fromUtf16(bytes, isLittleEndian) {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  return fromCodeUnits(new Uint16Array(bytes.length >> 1).map((_, index) => view.getUint16(index * 2, isLittleEndian)));
}
