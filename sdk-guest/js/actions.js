import { after, array, json, methods, object, options, optionalString, string } from "./arguments.js";

/** @import { Bridge } from "./bridge.js" */

/**
 * @param {Bridge} bridge
 * @returns {typeof import("@arg/sdk").actions}
 */
export function createActions(bridge) {
  const { actions } = bridge;

  return methods(bridge, "actions", {
    list: (given) => actions.list(optionalString(options(given, "query").query, "query")),
    schema: (id) => after(actions.schema(string(id, "id")), JSON.parse),
    describe: (id) =>
      after(actions.describe(string(id, "id")), ({ summary, inputSchema, outputSchema }) => ({
        ...summary,
        inputSchema: JSON.parse(inputSchema),
        outputSchema: JSON.parse(outputSchema),
      })),
    run: (id, input) => actions.run(string(id, "id"), input === undefined ? "{}" : json(input, "input")),
    runBatch(items) {
      const requests = array(items, "items").map((item) => object(item, "each item"));
      const started = actions.runBatch(
        requests.map(({ actionId }) => string(actionId, "actionId")),
        requests.map(({ input = {} }) => json(input, "input")),
      );
      return after(started, (results) => ({ results }));
    },
    getRun: (runId) => actions.getRun(string(runId, "runId")),
    listRuns: () => actions.listRuns(),
  });
}
