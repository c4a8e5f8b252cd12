import { after, methods, optionalString, string, wrongType } from "./arguments.js";
import { toolsOf } from "./tools.js";

/**
 * @param {import("./bridge.js").Bridge} bridge
 * @returns {typeof import("@arg/sdk").store}
 */
export function createStore(bridge) {
  const call = toolsOf(bridge, "store");
  return methods(bridge, "store", {
    get: (key) => after(call("get", { key: string(key, "key") }), ({ value }) => value),
    set(key, value) {
      if (value === undefined || typeof value === "function") throw wrongType("value", "a JSON value", value);
      return after(call("set", { key: string(key, "key"), value }), () => undefined);
    },
    delete: (key) => after(call("delete", { key: string(key, "key") }), ({ deleted }) => deleted),
    list: (prefix) => after(call("list", { prefix: optionalString(prefix, "prefix") }), ({ keys }) => keys),
  });
}
