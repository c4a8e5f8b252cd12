// The capability socket: the command's token on a line, and then a line of JSON for each call.

import { connect } from "node:net";
import { SdkError } from "../js/error.js";
import { parseExactly } from "../js/json.js";
import { connectByPipes } from "./pipes.js";

/** @typedef {{ id?: number, value?: object, error?: import("@arg/sdk").Failure }} Answer */

const { ARG_ENDPOINT: endpoint = "", ARG_PIPES: pipes, ARG_TOKEN: token = "" } = process.env;

/** @type {Map<number, (answer: Answer) => void>} */
const waiting = new Map();
let lastId = 0;
/** @type {Record<"answers" | "requests", import("node:net").Socket> | undefined} */
let link;

/** @type {(key: string, value: any) => unknown} */
const encode = (_, value) =>
  value instanceof Uint8Array
    ? { base64: Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString("base64") }
    : value;

/** @type {(key: string, value: any) => unknown} */
const decode = (_, value) => {
  if (typeof value?.base64 === "string") return new Uint8Array(Buffer.from(value.base64, "base64"));
  if (typeof value?.json !== "string") return value;
  return /\d{16}/.test(value.json) ? parseExactly(value.json) : JSON.parse(value.json);
};

/**
 * @param {NodeJS.ErrnoException} [cause]
 * @returns {import("@arg/sdk").Failure}
 */
function unreachable(cause) {
  const message = `This command's capability has ended, or it has none (${cause?.code ?? "closed"}). Run the script as a new command, or with \`turnbox exec\`.`;
  return { code: "permission_denied", message };
}

function connectBySocket() {
  const socket = connect({ path: endpoint });
  return [socket, socket];
}

function open() {
  const [answers, requests] = pipes ? connectByPipes(pipes) : connectBySocket();
  const opened = { answers, requests };
  /** @param {import("@arg/sdk").Failure} error */
  const end = (error) => {
    if (link !== opened) return;
    link = undefined;
    answers.destroy();
    requests.destroy();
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
  answers.setEncoding("utf8").on("data", (/** @type {string} */ text) => {
    const lines = text.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    lines.forEach(hear);
  });
  for (const stream of [answers, requests]) stream.on("error", (cause) => end(unreachable(cause)));
  answers.on("close", () => end(unreachable()));
  requests.write(`${token}\n`);
  return opened;
}

/**
 * @param {string} name
 * @param {unknown[]} args
 * @returns {Promise<any>}
 */
export async function call(name, ...args) {
  const id = ++lastId;
  /** @type {Answer} */
  const { value, error } = await new Promise((settle) => {
    try {
      if (endpoint === "") return settle({ error: unreachable() });
      // Only a call that is under way keeps the process alive.
      (link ??= open()).answers.ref();
    } catch (cause) {
      return settle({ error: unreachable(/** @type {Error} */ (cause)) });
    }
    waiting.set(id, (answer) => {
      waiting.delete(id);
      if (waiting.size === 0) link?.answers.unref();
      settle(answer);
    });
    link.requests.write(`${JSON.stringify({ id, call: { [name]: args } }, encode)}\n`);
  });
  if (error) throw new SdkError(error.code, error.message);
  // An answer is under the name of its kind.
  return Object.values(value ?? {})[0];
}
