// Write a turnbox plugin as a table of functions.

import * as actions from "turnbox:host/actions@1.1.0";
import * as http from "turnbox:host/http@1.1.0";
import * as shell from "turnbox:host/shell@1.1.0";
import * as ownStore from "turnbox:host/store@1.1.0";
import * as settings from "wasi:config/store@0.2.0-rc.1";

export { actions };
export * as document from "turnbox:host/document@1.1.0";
export * as turn from "turnbox:host/turn@1.1.0";
export * as workspace from "turnbox:host/workspace@1.1.0";

/**
 * @typedef {object} Requests
 * @property {string[]} [capabilities] Of read, write, actions, web and shell.
 * @property {string[]} [hosts] Where it sends requests, such as `GET api.example.com`.
 * @property {string[]} [secrets] The names of those that it sends there.
 */

/**
 * @typedef {object} Tool
 * @property {string} description What it does, for the model that chooses among tools.
 * @property {object} input The JSON Schema of its input, which the host checks.
 * @property {object} [output] The JSON Schema of its output.
 * @property {(input: any) => unknown} run It may be async.
 */

/** What a tool throws to fail with a code such as `bad_request` or `not_found`. */
export class Failure extends Error {
  /**
   * @param {string} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    /** The host's own errors have this too. */
    this.payload = { code: String(code), message: String(message ?? code) };
  }
}

/**
 * Runs a built-in tool or an embedder's Action, and gives its output.
 * @param {string} id
 * @param {unknown} [input]
 * @returns {any}
 */
export function runAction(id, input = {}) {
  const progress = actions.start(id, JSON.stringify(input));
  const { output } = progress.tag === "ended" ? progress.val : actions.finish(progress.val);
  if (output.tag === "err") throw new Failure(output.val.code, output.val.message);
  return JSON.parse(output.val);
}

/**
 * Runs a shell command in the workspace, and waits for it.
 * @param {string} command
 * @param {Omit<Parameters<typeof shell.start>[0], "command">} [options]
 */
export function runCommand(command, options = {}) {
  return shell.finish(shell.start({ command, ...options }));
}

/**
 * One of the operator's settings for this plugin.
 * @param {string} key
 */
export const config = (key) => settings.get(key);

/** What the plugin remembers between calls, for each agent. A value is anything that JSON has. */
export const store = {
  /** @type {(key: string) => any} */
  get: (key) => JSON.parse(ownStore.get(key) ?? "null"),
  /** @type {(key: string, value: unknown) => void} */
  set: (key, value) => ownStore.set(key, JSON.stringify(value ?? null, withNumbers)),
  /** @type {(key: string) => boolean} */
  delete: (key) => ownStore.delete(key),
  keys: (prefix = "") => ownStore.keys(prefix),
};

/**
 * Anywhere in a tool's output, this is shown to the model.
 * @param {Uint8Array} file
 */
export const picture = (file, mediaType = "image/png") => ({
  media_type: mediaType,
  data: btoa(Array.from(file, (byte) => String.fromCharCode(byte)).join("")),
});

const plainFetch = globalThis.fetch;

/** @param {Parameters<typeof http.fetch>[0]} request */
function send(request) {
  try {
    return http.fetch(request);
  } catch (thrown) {
    const payload = asError(thrown);
    throw Object.assign(new TypeError(payload.message), { payload });
  }
}

// The engine's own neither follows redirects nor says why a request was refused.
globalThis.fetch = async (input, init) => {
  init?.signal?.throwIfAborted();
  if (init?.redirect === "manual") return plainFetch(input, init);
  if (init?.redirect === "error") throw new TypeError('`redirect` can be "follow" or "manual" here.');
  const request = new Request(input, init);
  const { method, url } = request;
  const body = request.body ? new Uint8Array(await request.arrayBuffer()) : undefined;
  const answer = send({ method, url, headers: Array.from(request.headers), body });
  if (init?.signal) {
    // No timer fires while the host is waited for.
    await new Promise((resolve) => setTimeout(resolve));
    init.signal.throwIfAborted();
  }
  const { status } = answer;
  const headers = new Headers();
  for (const [name, value] of answer.headers) headers.append(name, value.replace(/[\u{100}-\u{10ffff}]/gu, "?"));
  const content = [204, 205, 304].includes(status) ? null : Uint8Array.from(answer.body);
  // The constructor takes no status over 599.
  return Object.defineProperties(new Response(content, { status: Math.min(status, 599), headers }), {
    status: { value: status },
    url: { value: answer.url },
    redirected: { value: answer.url.split("#")[0] !== url.split("#")[0] },
  });
};

/**
 * Gives what plugin.js must export as `tools`. What a tool requests, only that one has.
 * @param {Requests & { name: string, version: string, tools: Record<string, Tool & Requests> }} plugin
 */
export function plugin({ name, version, tools, ...requests }) {
  /** @type {(tool: string | undefined, requests: Requests) => object} */
  const request = (tool, { capabilities = [], hosts = [], secrets = [] }) => ({ tool, capabilities, hosts, secrets });
  return {
    requests: () => [request(undefined, requests), ...Object.entries(tools).map(([name, tool]) => request(name, tool))],

    describe: () => ({
      name,
      version,
      capabilities: [],
      tools: Object.entries(tools).map(([name, { description = "", input = {}, output }]) => ({
        name,
        description,
        inputSchema: JSON.stringify(input),
        outputSchema: JSON.stringify(output),
      })),
    }),

    /**
     * @param {string} tool
     * @param {string} input
     */
    async run(tool, input) {
      try {
        return JSON.stringify(await tools[tool].run(JSON.parse(input)), withNumbers) ?? "null";
      } catch (thrown) {
        throw asError(thrown);
      }
    },
  };
}

/** @type {(key: string, value: unknown) => unknown} The host gives sizes and line numbers as BigInts. */
const withNumbers = (_, value) => (typeof value === "bigint" ? Number(value) : value);

/**
 * @param {any} thrown
 * @returns {{ code: string, message: string }}
 */
function asError(thrown) {
  if (typeof thrown?.payload?.code === "string") return thrown.payload;
  // The lines in a stack are the bundle's, so only the functions are named.
  const functions = String(thrown?.stack ?? "").match(/^[\w$]+(?=@)/gm) ?? [];
  return { code: "plugin_error", message: [thrown, ...functions].map(String).join("\n  in ") };
}
