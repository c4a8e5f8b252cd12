// Checks the types of a method's arguments. Whether their values make sense is the host's to say.

/** @import { Bridge } from "./bridge.js" */

/** A wrong argument, on its way to becoming a `bad_request`. */
export class Misuse extends TypeError {}

/**
 * Goes on from the bridge's answer, at once if it is no promise. The isolate's answers rarely are,
 * and every promise costs it more than a call to the host does.
 *
 * @template T, U
 * @param {T | Promise<T>} answer
 * @param {(value: T) => U} next
 * @returns {U | Promise<U>}
 */
export function after(answer, next) {
  return answer instanceof Promise ? answer.then(next) : next(answer);
}

/**
 * @template Method
 * @typedef {Method extends (...args: infer Args) => Promise<infer Result>
 *   ? (...args: Args) => Result | Promise<Result>
 *   : never} Body
 */

/**
 * Makes SDK methods of functions that may throw `Misuse`: each gives a promise, and a wrong
 * argument is a call like any other.
 *
 * @template T
 * @param {Bridge} bridge
 * @param {string} namespace
 * @param {NoInfer<{ [Name in keyof T]: Body<T[Name]> }>} bodies
 * @returns {T}
 */
export function methods(bridge, namespace, bodies) {
  /** @type {Record<string, (...args: unknown[]) => Promise<unknown>>} */
  const wrapped = {};
  for (const [name, body] of Object.entries(bodies)) {
    // No method has more than four parameters, and gathering them would cost each call an array.
    wrapped[name] = async (a, b, c, d) => {
      try {
        return body(a, b, c, d);
      } catch (error) {
        if (error instanceof Misuse) return bridge.call("misused", `${namespace}.${name}`, error.message);
        throw error;
      }
    };
    // Errors are placed in the script by the name of the method that was called.
    Object.defineProperty(wrapped[name], "name", { value: name });
  }
  return /** @type {T} */ (wrapped);
}

/**
 * @param {string} name
 * @param {string} wanted
 * @param {unknown} value
 */
export function wrongType(name, wanted, value) {
  const kind = Array.isArray(value) ? "an array" : typeof value === "object" ? "an object" : `a ${typeof value}`;
  const got = value instanceof Promise ? "a promise (await it first)" : value == null ? value : kind;
  return new Misuse(`\`${name}\` must be ${wanted}, not ${got}`);
}

/**
 * @param {unknown} value
 * @param {string} name
 */
export function string(value, name) {
  if (typeof value !== "string") throw wrongType(name, "a string", value);
  return value.toWellFormed();
}

/**
 * @param {unknown} value
 * @param {string} name
 */
export function optionalString(value, name) {
  return value == null ? undefined : string(value, name);
}

/**
 * One string, several, or none.
 *
 * @param {unknown} value
 * @param {string} name
 */
export function strings(value, name) {
  return [value ?? []].flat().map((item) => string(item, name));
}

/**
 * @param {unknown} value
 * @param {string} name
 */
export function flag(value, name) {
  if (value != null && typeof value !== "boolean") throw wrongType(name, "true or false", value);
  return value === true;
}

/**
 * @param {unknown} value
 * @param {string} name
 * @returns {unknown[]}
 */
export function array(value, name) {
  if (!Array.isArray(value) && !(value instanceof Set)) throw wrongType(name, "an array", value);
  return Array.from(value);
}

/**
 * @param {unknown} value
 * @param {string} name
 * @returns {Record<string, unknown>}
 */
export function object(value, name) {
  const isObject = typeof value === "object" && value !== null && !Array.isArray(value);
  if (!isObject || value instanceof Promise) throw wrongType(name, "an object", value);
  return /** @type {Record<string, unknown>} */ (value);
}

/**
 * An unknown option is refused: ignoring `{ flag: "a" }` would replace a file meant to grow.
 *
 * @template {string} Name
 * @param {unknown} value
 * @param {Name[]} known
 * @returns {Partial<Record<Name, unknown>>}
 */
export function options(value, ...known) {
  // A number is the index from `paths.map(fs.read)`.
  if (value == null || typeof value === "number") return {};
  const given = object(value, "options");
  const unknown = Object.keys(given).find((key) => !known.some((name) => name === key));
  if (unknown !== undefined) {
    throw new Misuse(`there is no option \`${unknown}\` (options: ${known.join(", ") || "none"})`);
  }
  return /** @type {Partial<Record<Name, unknown>>} */ (given);
}
