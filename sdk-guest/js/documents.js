import { after, methods, object, string } from "./arguments.js";
import { fromBase64 } from "./content.js";
import { toolsOf } from "./tools.js";

/**
 * @param {import("./bridge.js").Bridge} bridge
 * @returns {typeof import("@arg/sdk").documents}
 */
export function createDocuments(bridge) {
  const call = toolsOf(bridge, "documents");
  /**
   * @param {unknown} path
   * @param {unknown} given
   */
  const about = (path, given) => ({ ...object(given ?? {}, "options"), path: string(path, "path") });

  return methods(bridge, "documents", {
    inspect: (path, given) => call("inspect", about(path, given)),
    read: (path, given) => call("read", about(path, given)),
    render: (path, given) => after(call("render", about(path, given)), ({ png }) => fromBase64(png)),
    search: (path, query, given) => call("search", { ...about(path, given), query: string(query, "query") }),
  });
}
