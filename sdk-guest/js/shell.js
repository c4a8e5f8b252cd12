import { after, methods, object, options, optionalString, string, wrongType } from "./arguments.js";
import { toolsOf } from "./tools.js";

/** @import { Bridge } from "./bridge.js" */

/**
 * @param {Bridge} bridge
 * @returns {typeof import("@arg/sdk").code}
 */
export function createCode(bridge) {
  const call = toolsOf(bridge, "code");
  return methods(bridge, "code", {
    run(command, given) {
      const { cwd, timeoutSec, stdin } = options(given, "cwd", "timeoutSec", "stdin");
      if (timeoutSec != null && !Number.isFinite(timeoutSec)) throw wrongType("timeoutSec", "a number", timeoutSec);
      return call("run", {
        command: string(command, "command"),
        cwd: optionalString(cwd, "cwd"),
        timeoutSec,
        stdinText: optionalString(stdin, "stdin"),
      });
    },
  });
}

/**
 * @param {Bridge} bridge
 * @returns {typeof import("@arg/sdk").servers}
 */
export function createServers(bridge) {
  const call = toolsOf(bridge, "servers");
  /** @param {any} server Its name, or what another method gave. */
  const named = (server) => ({ id: string(server?.id ?? server?.name ?? server, "name") });

  return methods(bridge, "servers", {
    start: (given) => call("start", options(object(given, "options"), "command", "port", "name", "cwd", "timeoutSec")),
    list: () => after(call("list", {}), ({ servers }) => servers),
    get: (server) => call("get", named(server)),
    stop: (server) => call("stop", named(server)),
  });
}
