import { after, methods } from "./arguments.js";
import { fields, toolsOf } from "./tools.js";

/** @import { Bridge } from "./bridge.js" */

/** Each method, and the field of its tool that a bare argument stands for. */
const FIRST_FIELDS = {
  answerUser: "answer",
  clarify: "question",
  finish: "summary",
  getWorkspace: "options",
  listLocks: "options",
  listWorkspaces: "options",
  lockFiles: "paths",
  remind: "after",
  saveNotes: "notes",
  submitPlan: "summary",
  todo: "items",
  unlockFiles: "paths",
  wait: "after",
};

/**
 * @param {Bridge} bridge
 * @returns {typeof import("@arg/sdk").turn}
 */
export function createTurn(bridge) {
  const call = toolsOf(bridge, "turn");
  const bodies = Object.entries(FIRST_FIELDS).map(([method, first]) => [
    method,
    /** @type {(given: unknown, more: unknown) => any} */
    (given, more) => call(method, { ...fields(first, given), ...fields("note", more) }),
  ]);
  return methods(bridge, "turn", Object.fromEntries(bodies));
}

/**
 * @param {Bridge} bridge
 * @returns {typeof import("@arg/sdk").workspace}
 */
export function createWorkspace(bridge) {
  const call = toolsOf(bridge, "workspace");
  return methods(bridge, "workspace", { list: () => after(call("list", {}), ({ workspaces }) => workspaces) });
}
