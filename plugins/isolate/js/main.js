// One run, from its start to its ending. `src/lib.rs` drives these exports.

import { describe, describeUncompiled, issue } from "./faults.js";
import "./globals/index.js";
import "./helpers.js";
import { hasCalls, turn } from "./loop.js";
import { resolveImport } from "./modules.js";
import { serialize } from "./result.js";

/** @import { Fault } from "./faults.js" */
/** @import { Import } from "./modules.js" */

export { describeUncompiled as uncompiled, issue };

/** @type {string | Fault | undefined} The result as JSON, or the first failure. */
let ending;

/** @type {Map<Promise<unknown>, unknown>} */
const unhandled = new Map();

/** @param {unknown} error */
export function fail(error) {
  if (typeof ending !== "object") ending = describe(error);
}

/** @param {string} json */
function succeed(json) {
  ending ??= json;
}

/**
 * @param {(...imports: unknown[]) => () => Promise<unknown>} factory
 * @param {Import[]} imports
 * @param {string | undefined} input
 * @param {number} resultBytes
 */
export function start(factory, imports, input, resultBytes) {
  ending = undefined;
  try {
    const values = [];
    for (const item of imports) {
      const value = resolveImport(item);
      if (item.binds) values.push(value);
    }
    if (input !== undefined) globalThis.input = JSON.parse(input);
    factory(...values)().then((value) => serialize(value, resultBytes, succeed, fail), fail);
  } catch (error) {
    fail(error);
  }
}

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

/**
 * One turn of the event loop, taken when no job is left. Gives the ending once there is one.
 *
 * @returns {string | Fault | undefined}
 */
export function step() {
  if (ending !== undefined && !hasCalls()) {
    // A write that failed with nobody listening must not pass for a success.
    if (unhandled.size > 0) fail(unhandled.values().next().value);
    return ending;
  }
  try {
    if (!turn()) fail(unhandled.size > 0 ? unhandled.values().next().value : neverSettles());
  } catch (error) {
    fail(error);
  }
  return undefined;
}

function neverSettles() {
  return issue(
    "script_error",
    "The script awaits a promise that nothing can settle: no call or timer is pending. Resolve or reject it on every path.",
  );
}
