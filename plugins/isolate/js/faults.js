// Turns whatever was thrown into a code and a message.

import { SdkError } from "../../../sdk-guest/js/error.js";
import { inspect } from "./globals/inspect.js";
import { ABSENT, SDK_NAMES } from "./advice.js";

/** @import { ErrorCode } from "@arg/sdk" */

/**
 * @typedef {object} Fault
 * @property {ErrorCode} code
 * @property {string} message
 * @property {string} [stack]
 * @property {number} [offset] Where in the source, for a failure that has no stack.
 */

/** @type {WeakMap<object, { code: ErrorCode, offset?: number }>} The errors that are genuine. */
const issued = new WeakMap();
// Bound now, since a script can replace the methods later.
const remember = issued.set.bind(issued);
const recall = issued.get.bind(issued);

/** @type {{ value: unknown, offset: number } | undefined} */
let lastPlainThrow;

// QuickJS's `stack` has only the frames. Scripts expect it to start with the message, as Node's does.
const stackProperty = /** @type {{ get(): unknown }} */ (Object.getOwnPropertyDescriptor(Error.prototype, "stack"));
const framesOf = stackProperty.get;
Object.defineProperty(Error.prototype, "stack", {
  ...stackProperty,
  get() {
    const frames = framesOf.call(this);
    return typeof frames === "string" ? `${Error.prototype.toString.call(this)}\n${frames}`.trimEnd() : frames;
  },
});

/**
 * Makes an error that keeps its code when it goes uncaught.
 *
 * @param {ErrorCode} code
 * @param {string} message
 * @param {number} [offset]
 */
export function issue(code, message, offset) {
  const error = new SdkError(code, message);
  remember(error, { code, offset });
  return error;
}

/** @type {Map<Promise<unknown>, unknown>} */
const unhandled = new Map();

/**
 * QuickJS calls this when a promise is rejected with no handler, and again if it then gets one.
 *
 * @param {Promise<unknown>} promise
 * @param {unknown} reason
 * @param {boolean} isHandled
 */
export function rejected(promise, reason, isHandled) {
  if (isHandled) unhandled.delete(promise);
  else unhandled.set(promise, reason);
}

/** Throws the first rejection that still has no handler. */
export function checkHandled() {
  for (const reason of unhandled.values()) throw reason;
}

/**
 * Notes where a value with no stack of its own is thrown.
 *
 * @template T
 * @param {number} offset
 * @param {T} value
 */
export function thrown(offset, value) {
  lastPlainThrow = { value, offset };
  return value;
}

/**
 * QuickJS's own errors that have a code or advice. Code given to `eval` is not rewritten, and so
 * meets them.
 *
 * @param {Error} error
 * @returns {Fault | undefined}
 */
function fromEngine({ name, message }) {
  if (name === "InternalError" && message === "out of memory") {
    return { code: "memory_exceeded", message: "One allocation was too large. Work on smaller pieces." };
  }
  if (name !== "ReferenceError") return undefined;
  const missing = /^(\w+) is not defined$/.exec(message)?.[1] ?? "";
  if (SDK_NAMES.includes(missing)) {
    const advice = `If you mean the SDK's, add \`import { ${missing} } from "@arg/sdk"\`.`;
    return { code: "script_error", message: `${name}: ${message}. ${advice}` };
  }
  if (!Object.hasOwn(ABSENT, missing)) return undefined;
  return { code: missing === "require" ? "import_refused" : "script_error", message: ABSENT[missing] };
}

/** @param {Error} error */
function headline(error) {
  let text = `${error.name}: ${error.message}`;
  for (let { cause } = error, depth = 0; cause !== undefined && depth < 4; depth++) {
    text += `\ncaused by ${cause instanceof Error ? `${cause.name}: ${cause.message}` : inspect(cause)}`;
    cause = cause instanceof Error ? cause.cause : undefined;
  }
  return text;
}

/**
 * @param {unknown} error
 * @returns {Fault}
 */
function classify(error) {
  const offset = Object.is(lastPlainThrow?.value, error) ? lastPlainThrow?.offset : undefined;
  if (!(error instanceof Error)) {
    return { code: "script_error", message: typeof error === "string" ? error : inspect(error), offset };
  }
  const frames = Object.hasOwn(error, "stack") ? error.stack : framesOf.call(error);
  const stack = typeof frames === "string" ? frames.toWellFormed() : undefined;
  const genuine = recall(error);
  if (genuine) return { ...genuine, message: `${error.message}`, stack };
  return { code: "script_error", message: headline(error), stack, offset, ...fromEngine(error) };
}

/**
 * @param {unknown} error
 * @returns {Fault}
 */
export function describe(error) {
  try {
    const fault = classify(error);
    return { ...fault, message: fault.message.toWellFormed() };
  } catch {
    return { code: "script_error", message: "The script threw a value that cannot be shown." };
  }
}

/**
 * QuickJS knows early errors that the first parser leaves to it, such as a name declared twice.
 *
 * @param {Error} error
 * @returns {Fault}
 */
export function describeUncompiled(error) {
  const [message, stack] = [error.message, String(framesOf.call(error))];
  return /stack size|stack overflow/.test(message)
    ? { code: "too_large", message: "The script is nested too deeply to compile. Flatten it.", stack }
    : { code: "syntax_error", message, stack };
}
