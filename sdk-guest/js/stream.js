// A file of any size, a piece at a time. Only opening it is a call.

import { optionalString, options } from "./arguments.js";

/** @type {Record<string, string>} The encodings that a byte order mark names. */
const MARKS = { "255,254": "utf-16le", "254,255": "utf-16be" };

/**
 * @param {import("./bridge.js").Bridge} bridge
 * @param {number} id
 * @returns {import("@arg/sdk").FileStream}
 */
export function createStream(bridge, id) {
  const next = () => /** @type {Uint8Array | Promise<Uint8Array>} */ (bridge.call("nextChunk", id));

  function* chunks() {
    for (;;) {
      const chunk = next();
      if (chunk instanceof Promise) throw new TypeError("Under Node, a stream is read with `for await`.");
      if (chunk.length === 0) return;
      yield chunk;
    }
  }

  /** @param {string} stated */
  function* texts(stated) {
    let decoder;
    for (const chunk of chunks()) {
      decoder ??= new TextDecoder(MARKS[`${chunk.subarray(0, 2)}`] ?? stated, { fatal: true });
      yield decoded(decoder, chunk);
    }
    if (decoder) yield decoded(decoder);
  }

  /**
   * @param {{ encoding: string, decode(chunk?: Uint8Array, options?: object): string }} decoder
   * @param {Uint8Array} [chunk] None at the end.
   */
  function decoded(decoder, chunk) {
    try {
      return decoder.decode(chunk, { stream: chunk !== undefined });
    } catch {
      const message = `The file is not ${decoder.encoding} text. Say what it is, as with lines({ encoding: "windows-1252" }).`;
      throw bridge.failure({ code: "binary_file", message });
    }
  }

  /** @param {string} encoding */
  function* batchesOfLines(encoding) {
    let [unfinished, followsReturn] = ["", false];
    for (let text of texts(encoding)) {
      if (followsReturn && text.startsWith("\n")) text = text.slice(1);
      followsReturn = text.endsWith("\r");
      const lines = text.replaceAll("\r\n", "\n").replaceAll("\r", "\n").split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      yield lines;
    }
    if (unfinished !== "") yield [unfinished];
  }

  return {
    [Symbol.iterator]: chunks,
    async *[Symbol.asyncIterator]() {
      for (let chunk = await next(); chunk.length > 0; chunk = await next()) yield chunk;
    },
    lines: (given) =>
      batchesOfLines(optionalString(options(given, "encoding").encoding, "encoding") ?? "utf-8").flatMap(
        (lines) => lines,
      ),
  };
}
