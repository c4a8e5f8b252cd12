import { system } from "turnbox:native";
import { clearTimer, setTimer } from "../loop.js";

/**
 * @param {unknown} callback
 * @param {unknown} delay
 * @param {unknown[]} args
 * @param {boolean} repeats
 */
function schedule(callback, delay, args, repeats) {
  if (typeof callback !== "function") throw new TypeError("A timer's callback must be a function.");
  const milliseconds = Math.max(Number(delay) || 0, repeats ? 1 : 0);
  return setTimer(() => callback(...args), milliseconds, repeats);
}

export const timers = {
  /** @type {(callback: unknown, delay?: unknown, ...args: unknown[]) => number} */
  setTimeout: (callback, delay, ...args) => schedule(callback, delay, args, false),
  /** @type {(callback: unknown, delay?: unknown, ...args: unknown[]) => number} */
  setInterval: (callback, delay, ...args) => schedule(callback, delay, args, true),
  /** @type {(callback: unknown, ...args: unknown[]) => number} */
  setImmediate: (callback, ...args) => schedule(callback, 0, args, false),
  clearTimeout: clearTimer,
  clearInterval: clearTimer,
  clearImmediate: clearTimer,
};

/** @type {number | undefined} */
let origin;

export const performance = {
  now: () => system.call("elapsed"),
  get timeOrigin() {
    return (origin ??= Date.now() - system.call("elapsed"));
  },
};
