// Write a turnbox plugin as a table of functions.

import * as actions from "turnbox:host/actions@1.0.0";
import * as shell from "turnbox:host/shell@1.0.0";

export { actions };
export * as document from "turnbox:host/document@1.0.0";
export * as turn from "turnbox:host/turn@1.0.0";
export * as workspace from "turnbox:host/workspace@1.0.0";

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
 * Gives what plugin.js must export as `tools`.
 * @param {object} plugin
 * @param {string} plugin.name
 * @param {string} plugin.version
 * @param {string[]} [plugin.capabilities] What it asks for, of read, write, actions, web and shell.
 * @param {Record<string, Tool>} plugin.tools
 */
export function plugin({ name, version, capabilities = [], tools }) {
  return {
    describe: () => ({
      name,
      version,
      capabilities,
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
