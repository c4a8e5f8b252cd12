// The capability socket: the command's token on a line, and then a line of JSON for each call.

import { closeSync, openSync } from "node:fs";
import { connect } from "node:net";
import { basename, dirname } from "node:path";
import { SdkError } from "../js/error.js";

/** @typedef {{ id?: number, value?: unknown, error?: import("@arg/sdk").Failure }} Answer */

/** A socket's address has room for about this much of a path. */
const MAX_PATH_BYTES = 100;

const { ARG_ENDPOINT: endpoint = "", ARG_TOKEN: token = "" } = process.env;

/** @type {Map<number, (answer: Answer) => void>} */
const waiting = new Map();
let lastId = 0;
/** @type {import("node:net").Socket | undefined} */
let socket;

/** @type {(key: string, value: any) => unknown} */
const encode = (_, value) =>
  value instanceof Uint8Array
    ? { base64: Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString("base64") }
    : value;

/** @type {(key: string, value: any) => unknown} */
const decode = (_, value) =>
  typeof value?.base64 === "string" ? new Uint8Array(Buffer.from(value.base64, "base64")) : value;

/**
 * @param {NodeJS.ErrnoException} [cause]
 * @returns {import("@arg/sdk").Failure}
 */
function unreachable(cause) {
  if (cause?.code === "EPERM") {
    return { code: "unavailable", message: "This kernel's sandbox allows no socket. `turnbox doctor` says more." };
  }
  const message = `This command's capability has ended, or it has none (${cause?.code ?? "closed"}). Run the script as a new command, or with \`turnbox exec\`.`;
  return { code: "permission_denied", message };
}

function open() {
  const folder = Buffer.byteLength(endpoint) > MAX_PATH_BYTES ? openSync(dirname(endpoint), "r") : undefined;
  const opened = connect({ path: folder === undefined ? endpoint : `/proc/self/fd/${folder}/${basename(endpoint)}` });
  /** @param {import("@arg/sdk").Failure} error */
  const end = (error) => {
    if (socket !== opened) return;
    socket = undefined;
    opened.destroy();
    if (folder !== undefined) closeSync(folder);
    for (const settle of waiting.values()) settle({ error });
  };
  /** @param {string} line */
  const hear = (line) => {
    /** @type {Answer} */
    let answer;
    try {
      answer = JSON.parse(line, decode);
    } catch {
      // The host cut an answer short, and says why on the next line.
      return;
    }
    if (answer.id != null) waiting.get(answer.id)?.(answer);
    else if (answer.error) end(answer.error);
  };

  let unfinished = "";
  opened.setEncoding("utf8").on("data", (/** @type {string} */ text) => {
    const lines = text.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    lines.forEach(hear);
  });
  opened.on("error", (cause) => end(unreachable(cause))).on("close", () => end(unreachable()));
  opened.write(`${token}\n`);
  return opened;
}

/**
 * @param {string} name
 * @param {unknown[]} args
 * @returns {Promise<any>}
 */
export async function call(name, args) {
  const id = ++lastId;
  /** @type {Answer} */
  const { value, error } = await new Promise((settle) => {
    try {
      if (endpoint === "") return settle({ error: unreachable() });
      // Only a call that is under way keeps the process alive.
      socket = (socket ?? open()).ref();
    } catch (cause) {
      return settle({ error: unreachable(/** @type {Error} */ (cause)) });
    }
    waiting.set(id, (answer) => {
      waiting.delete(id);
      if (waiting.size === 0) socket?.unref();
      settle(answer);
    });
    socket.write(`${JSON.stringify({ id, call: name, args }, encode)}\n`);
  });
  if (error) throw new SdkError(error.code, error.message);
  return value;
}
