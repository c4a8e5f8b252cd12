// A SQLite file that a program has open lacks its latest commits, which are in a log beside it.

import { after } from "./arguments.js";

const MARK = "SQLite format 3";

/** @type {WeakMap<object, Uint8Array | Error>} By the bytes of each database that has been read. */
const logs = new WeakMap();

/** @param {Uint8Array} bytes */
const hasLog = (bytes) => bytes[18] === 2 && String.fromCharCode(...bytes.subarray(0, MARK.length)) === MARK;

/**
 * Gives a file's bytes back, having read its log too if it is such a database.
 *
 * @param {import("./bridge.js").Bridge} bridge
 * @param {string} path
 * @param {Uint8Array} bytes
 * @returns {any} The bytes, or a promise of them.
 */
export function withLog(bridge, path, bytes) {
  if (!hasLog(bytes)) return bytes;
  return after(bridge.call("fs.readMany", [`${path}-wal`], "bytes", undefined), ([log]) => {
    if (!("error" in log)) logs.set(bytes, /** @type {Uint8Array} */ (log.content));
    else if (log.error.code !== "not_found") logs.set(bytes, bridge.failure(log.error));
    return bytes;
  });
}

/** @param {object | undefined} bytes */
export function logOf(bytes) {
  const log = bytes && logs.get(bytes);
  if (log instanceof Error) throw log;
  return log ?? new Uint8Array();
}
