import { array, methods, object, options, optionalString, string } from "./arguments.js";
import { json } from "./json.js";
import { receiptOf } from "./tools.js";

/** @import { Bridge } from "./bridge.js" */

/**
 * @param {Bridge} bridge
 * @returns {typeof import("@arg/sdk").actions}
 */
export function createActions(bridge) {
  const { call } = bridge;

  /**
   * @param {unknown} item
   * @returns {[string, string]}
   */
  function request(item) {
    const { actionId, input = {} } = object(item, "each item");
    return [string(actionId, "actionId"), json(input, "input")];
  }

  return methods(bridge, "actions", {
    list: (given) => call("actions.list", optionalString(options(given, "query").query, "query")),
    schema: (id) => call("actions.schema", string(id, "id")),
    describe: (id) => call("actions.describe", string(id, "id")),
    run(id, input) {
      /** @type {any} */
      const progress = call("actions.run", string(id, "id"), input === undefined ? "{}" : json(input, "input"));
      // Most have ended already, and are spared a further call.
      return progress.status ? progress : receiptOf(bridge, progress);
    },
    runBatch: (items) =>
      Promise.resolve(call("actions.runBatch", array(items, "items").map(request)))
        .then((started) => Promise.all(started.map((progress) => receiptOf(bridge, progress))))
        .then((results) => ({ results })),
    getRun: (runId) => call("actions.getRun", string(runId, "runId")),
    listRuns: () => call("actions.listRuns"),
  });
}

/**
 * Every Action as a function. A member of one is the Action whose id has that after a dot.
 *
 * @param {Bridge} bridge
 * @param {typeof import("@arg/sdk").actions} actions
 * @param {string} [id]
 * @returns {any}
 */
export function createTools(bridge, actions, id = "") {
  /** @param {unknown} input */
  async function run(input) {
    const { output, error } = await actions.run(id, input);
    if (error) throw bridge.failure(error);
    return output;
  }
  return new Proxy(run, {
    // With a `then`, awaiting the namespace itself would never end.
    get: (target, member) =>
      typeof member === "symbol" || ["then", "toJSON", "toString"].includes(member)
        ? Reflect.get(target, member)
        : createTools(bridge, actions, id ? `${id}.${member}` : member),
  });
}
