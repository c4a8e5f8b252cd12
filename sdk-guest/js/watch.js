import { after, flag, methods, options, string, wrongType } from "./arguments.js";

/** @import { StopWatching, WatchEvent } from "@arg/sdk" */
/** @import { Bridge } from "./bridge.js" */

const DEFAULT_INTERVAL_MS = 250;

/**
 * @param {Bridge} bridge
 * @returns {typeof import("@arg/sdk").fs.watch}
 */
export function createWatch(bridge) {
  /** @type {{ watch(...args: unknown[]): Promise<{ watcher: number, intervalMs: number, wantsInitial: boolean }> }} */
  const starter = methods(bridge, "fs", {
    watch(path, callback, given) {
      const { intervalMs = DEFAULT_INTERVAL_MS, emitInitial } = options(given, "intervalMs", "emitInitial");
      if (typeof callback !== "function") throw wrongType("callback", "a function", callback);
      if (typeof intervalMs !== "number") throw wrongType("intervalMs", "a number", intervalMs);
      const wantsInitial = flag(emitInitial, "emitInitial");
      return after(bridge.call("fs.watch", string(path, "path")), (watcher) => ({ watcher, intervalMs, wantsInitial }));
    },
  });

  return (path, callback, given) => {
    let isStopped = false;
    /** @type {ReturnType<typeof setTimeout> | undefined} */
    let timer;
    const stop = () => {
      isStopped = true;
      clearTimeout(timer);
    };

    const started = starter.watch(path, callback, given).then(({ watcher, intervalMs, wantsInitial }) => {
      /** @param {WatchEvent} event */
      const isWanted = (event) => !isStopped && (wantsInitial || event.type !== "initial");
      async function poll() {
        for (const event of await bridge.call("poll", watcher)) {
          if (isWanted(event)) callback(event);
        }
        if (!isStopped) timer = setTimeout(poll, intervalMs);
      }
      // On a timer, so that a script which awaits the watch has `stop` before its callback runs.
      if (!isStopped) timer = setTimeout(poll, 0);
      return stop;
    });

    return /** @type {StopWatching} */ (
      Object.assign(() => stop(), { then: started.then.bind(started), catch: started.catch.bind(started) })
    );
  };
}
