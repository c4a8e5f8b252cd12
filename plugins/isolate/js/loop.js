// What a script can be waiting for: timers, and calls that the host has started.

import { actions, system } from "turnbox:native";

/**
 * @typedef {object} Timer
 * @property {number} id
 * @property {number} due
 * @property {number | undefined} interval
 * @property {() => void} callback
 */

/** @type {Timer[]} The soonest is last. */
const queue = [];
/** @type {Map<number, Timer>} The timers that have been neither cleared nor spent. */
const live = new Map();
let lastId = 0;

/** @type {Map<number, () => void>} */
const calls = new Map();

/** @param {Timer} timer */
function enqueue(timer) {
  let [low, high] = [0, queue.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (queue[middle].due > timer.due) low = middle + 1;
    else high = middle;
  }
  queue.splice(low, 0, timer);
}

/**
 * @param {() => void} callback
 * @param {number} delay
 * @param {boolean} repeats
 */
export function setTimer(callback, delay, repeats) {
  const timer = { id: ++lastId, due: system.elapsed() + delay, interval: repeats ? delay : undefined, callback };
  live.set(timer.id, timer);
  enqueue(timer);
  return timer.id;
}

/** @param {unknown} id */
export function clearTimer(id) {
  live.delete(Number(id));
}

/**
 * @template T
 * @param {number} call One that is under way.
 * @param {(call: number) => T} finish
 * @returns {Promise<T>}
 */
export function whenEnded(call, finish) {
  return new Promise((resolve, reject) =>
    calls.set(call, () => {
      try {
        resolve(finish(call));
      } catch (error) {
        reject(error);
      }
    }),
  );
}

/** @param {number} call An Action that is under way. */
export const receiptOf = (call) => whenEnded(call, actions.finish);

/** Waits for the next event and runs its callback. False if there is nothing to wait for. */
export function turn() {
  while (queue.length > 0 && !live.has(queue[queue.length - 1].id)) queue.pop();
  const timer = queue.at(-1);
  if (timer === undefined && calls.size === 0) return false;

  const delay = timer && Math.max(0, timer.due - system.elapsed());
  const call = delay === 0 && calls.size === 0 ? undefined : system.wait(delay);
  if (call !== undefined) {
    const callback = calls.get(call);
    calls.delete(call);
    callback?.();
  } else if (timer !== undefined) {
    queue.pop();
    if (timer.interval === undefined) live.delete(timer.id);
    else enqueue({ ...timer, due: system.elapsed() + timer.interval });
    timer.callback();
  }
  return true;
}
