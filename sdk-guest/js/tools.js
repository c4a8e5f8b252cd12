// The SDK methods that are a tool under another name.

import { after } from "./arguments.js";
import { json } from "./json.js";

/** @import { Bridge } from "./bridge.js" */

/** @import { Receipt } from "@arg/sdk" */

/**
 * The receipt of an Action that has been started: at once, if it has already ended.
 *
 * @param {Bridge} bridge
 * @param {Receipt | number | Promise<Receipt | number>} progress
 * @returns {Receipt | Promise<Receipt>}
 */
export function receiptOf(bridge, progress) {
  if (typeof progress === "number") return bridge.finish(progress);
  return progress instanceof Promise ? progress.then((later) => receiptOf(bridge, later)) : progress;
}

/**
 * Gives a function that calls the tool behind a method of `namespace`. Its fields may be in camel
 * case, as a script writes them, or in snake case, as a result's `next` has them.
 *
 * @param {Bridge} bridge
 * @param {string} namespace
 * @returns {(method: string, fields: object) => any}
 */
export function toolsOf(bridge, namespace) {
  /** @param {string} name */
  const snake = (name) => name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
  return (method, fields) => {
    const input = Object.fromEntries(Object.entries(fields).map(([name, value]) => [snake(name), value]));
    const started = bridge.call("method", `${namespace}.${method}`, json(input, "options"));
    return after(receiptOf(bridge, started), ({ output, error }) => {
      if (error) throw bridge.failure(error);
      return output;
    });
  };
}

/**
 * An object of fields as it is, and any other argument as the field `name`. The host checks them.
 *
 * @param {string} name
 * @param {unknown} given
 * @returns {object}
 */
export function fields(name, given) {
  if (given === undefined) return {};
  return typeof given === "object" && given !== null && !Array.isArray(given) ? given : { [name]: given };
}
