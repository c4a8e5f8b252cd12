// A file of any size, a piece at a time. Only opening it is a call.

import { optionalString, options } from "./arguments.js";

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

  /** @param {string} encoding */
  function* batchesOfLines(encoding) {
    const decoder = new TextDecoder(encoding);
    let unfinished = "";
    for (const chunk of chunks()) {
      const lines = decoder.decode(chunk, { stream: true }).split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      yield lines;
    }
    unfinished += decoder.decode();
    if (unfinished !== "") yield [unfinished];
  }

  return {
    [Symbol.iterator]: chunks,
    async *[Symbol.asyncIterator]() {
      for (let chunk = await next(); chunk.length > 0; chunk = await next()) yield chunk;
    },
    lines: (given) =>
      batchesOfLines(optionalString(options(given, "encoding").encoding, "encoding") ?? "utf-8")
        .flatMap((lines) => lines)
        .map((line) => (line.endsWith("\r") ? line.slice(0, -1) : line)),
  };
}
