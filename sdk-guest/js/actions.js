import { after, array, json, methods, object, options, optionalString, string } from "./arguments.js";

/** @import { Receipt } from "@arg/sdk" */
/** @import { Bridge, Receipt as HostReceipt } from "./bridge.js" */

/**
 * @param {HostReceipt} receipt
 * @returns {Receipt}
 */
function present({ runId, actionId, output }) {
  return typeof output === "string"
    ? { status: "succeeded", runId, actionId, output: JSON.parse(output), error: null }
    : { status: "failed", runId, actionId, output: null, error: output.error };
}

/** @param {unknown} input */
const inputText = (input) => (input === undefined ? "{}" : json(input, "input"));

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
    run: (id, input) => after(actions.run(string(id, "id"), inputText(input)), present),
    runBatch(items) {
      const requests = array(items, "items").map((item) => object(item, "each item"));
      const started = actions.runBatch(
        requests.map(({ actionId }) => string(actionId, "actionId")),
        requests.map(({ input }) => inputText(input)),
      );
      return after(started, (receipts) => ({ results: receipts.map(present) }));
    },
    getRun: (runId) => after(actions.getRun(string(runId, "runId")), present),
    listRuns: () => after(actions.listRuns(), (receipts) => receipts.map(present)),
  });
}
