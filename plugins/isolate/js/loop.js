// What a script can be waiting for: timers, and calls that the host has started.

import { system } from "turnbox:native";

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
/** @type {Set<number>} Those of them that a run may end without, and say nothing. */
const idle = new Set();
let lastId = 0;

const noteTimers = () => system.noteTimers(live.size - idle.size);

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
  const timer = { id: ++lastId, due: system.call("elapsed") + delay, interval: repeats ? delay : undefined, callback };
  live.set(timer.id, timer);
  noteTimers();
  enqueue(timer);
  return timer.id;
}

/** @param {unknown} id */
export function clearTimer(id) {
  idle.delete(Number(id));
  if (live.delete(Number(id))) noteTimers();
}

/** @param {number} id A timer that is only a deadline for other work. */
export function markIdle(id) {
  idle.add(id);
  noteTimers();
}

/**
 * @param {number} call An Action that is under way.
 * @returns {Promise<import("@arg/sdk").Receipt>}
 */
export function finish(call) {
  return new Promise((resolve, reject) => {
    const collect = () => {
      try {
        resolve(system.call("finish", call));
      } catch (error) {
        reject(error);
      }
    };
    system.noteCalls(calls.set(call, collect).size);
  });
}

/** Waits for the next event and runs its callback. False if there is nothing to wait for. */
export function turn() {
  while (queue.length > 0 && !live.has(queue[queue.length - 1].id)) queue.pop();
  const timer = queue.at(-1);
  if (timer === undefined && calls.size === 0) return false;

  const delay = timer && Math.max(0, timer.due - system.call("elapsed"));
  const [call] = delay === 0 && calls.size === 0 ? [] : system.call("wait", [...calls.keys()], delay);
  if (call !== undefined) {
    const callback = calls.get(call);
    calls.delete(call);
    system.noteCalls(calls.size);
    callback?.();
  } else if (timer !== undefined) {
    queue.pop();
    if (timer.interval === undefined) clearTimer(timer.id);
    else enqueue({ ...timer, due: system.call("elapsed") + timer.interval });
    timer.callback();
  }
  return true;
}
