// The SDK methods that are a tool under another name.

import { after, json } from "./arguments.js";

/** @import { Bridge } from "./bridge.js" */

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
    return after(bridge.tool(`${namespace}.${method}`, json(input, "options")), ({ output, error }) => {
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
