import { Misuse } from "../../../../sdk-guest/js/arguments.js";
import { issue } from "../faults.js";

/**
 * Makes synchronous SDK functions of those that may throw `Misuse`. They cost no call.
 *
 * @template {object} T
 * @param {string} namespace
 * @param {NoInfer<T>} bodies
 * @returns {T}
 */
export function functions(namespace, bodies) {
  const wrap = (/** @type {[string, any]} */ [name, body]) => {
    const wrapped = (/** @type {unknown[]} */ ...given) => {
      try {
        return body(...given);
      } catch (error) {
        if (!(error instanceof Misuse)) throw error;
        throw issue("bad_request", `${namespace}.${name}: ${error.message}.`);
      }
    };
    return [name, Object.defineProperty(wrapped, "name", { value: name })];
  };
  return Object.fromEntries(Object.entries(bodies).map(wrap));
}
