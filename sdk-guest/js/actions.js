import { array, json, methods, object, options, optionalString, string } from "./arguments.js";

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

  /** @type {typeof import("@arg/sdk").actions} */
  const bodies = {
    list: async (given) => actions.list(optionalString(options(given, "query").query, "query")),
    schema: async (id) => JSON.parse(await actions.schema(string(id, "id"))),
    async describe(id) {
      const { summary, inputSchema, outputSchema } = await actions.describe(string(id, "id"));
      return { ...summary, inputSchema: JSON.parse(inputSchema), outputSchema: JSON.parse(outputSchema) };
    },
    run: (id, input) => actions.run(string(id, "id"), inputText(input)).then(present),
    async runBatch(items) {
      const requests = array(items, "items").map((item) => object(item, "each item"));
      const receipts = await actions.runBatch(
        requests.map(({ actionId }) => string(actionId, "actionId")),
        requests.map(({ input }) => inputText(input)),
      );
      return { results: receipts.map(present) };
    },
    getRun: async (runId) => present(await actions.getRun(string(runId, "runId"))),
    listRuns: async () => (await actions.listRuns()).map(present),
  };
  return /** @type {typeof bodies} */ (methods(bridge, "actions", bodies));
}
