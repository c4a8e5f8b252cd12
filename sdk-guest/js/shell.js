import { after, json, methods, object, options, optionalString, string, wrongType } from "./arguments.js";

/** @import { Bridge } from "./bridge.js" */

/**
 * @param {Bridge} bridge
 * @returns {typeof import("@arg/sdk").code}
 */
export function createCode(bridge) {
  return methods(bridge, "code", {
    run(command, given) {
      const { cwd, timeoutSec, stdin } = options(given, "cwd", "timeoutSec", "stdin");
      if (timeoutSec != null && !Number.isFinite(timeoutSec)) throw wrongType("timeoutSec", "a number", timeoutSec);
      return bridge.command(
        string(command, "command"),
        optionalString(cwd, "cwd"),
        timeoutSec == null ? undefined : Number(timeoutSec),
        optionalString(stdin, "stdin"),
      );
    },
  });
}

/**
 * @param {Bridge} bridge
 * @returns {typeof import("@arg/sdk").servers}
 */
export function createServers(bridge) {
  /**
   * @param {string} method
   * @param {unknown} input
   */
  const call = (method, input) =>
    after(bridge.tool(`servers.${method}`, json(input, "options")), ({ output, error }) => {
      if (error) throw bridge.failure(error);
      return output;
    });
  /** @param {any} server Its name, or what another method gave. */
  const named = (server) => ({ id: string(server?.id ?? server?.name ?? server, "name") });

  return methods(bridge, "servers", {
    start(given) {
      const { timeoutSec, ...rest } = options(object(given, "options"), "command", "port", "name", "cwd", "timeoutSec");
      return call("start", { ...rest, timeout_sec: timeoutSec });
    },
    list: () => after(call("list", {}), ({ servers }) => servers),
    get: (server) => call("get", named(server)),
    stop: (server) => call("stop", named(server)),
  });
}
