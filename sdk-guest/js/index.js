import { createActions, createTools } from "./actions.js";
import { createChat } from "./chat.js";
import { createDocuments } from "./documents.js";
import { SdkError } from "./error.js";
import { createFetch } from "./fetch.js";
import { createFs } from "./fs.js";
import { Headers } from "./headers.js";
import { path } from "./path.js";
import { Response } from "./response.js";
import { createCode, createServers } from "./shell.js";
import { createStore } from "./store.js";
import { createTurn, createWorkspace } from "./turn.js";

/** @import { Unsupported } from "@arg/sdk" */
/** @import { Bridge } from "./bridge.js" */

/** @typedef {"csv" | "diff" | "gzip" | "html" | "image" | "sqlite" | "tar" | "toml" | "xlsx" | "xml" | "yaml" | "zip"} Format */

/**
 * A namespace in which every call, however deep, is one that the host does not offer.
 *
 * @param {Bridge} bridge
 * @param {string} name
 * @returns {Unsupported}
 */
function unsupported(bridge, name) {
  const call = /** @type {Unsupported} */ (async () => bridge.call("unsupported", name));
  return new Proxy(call, {
    // With a `then`, awaiting the namespace itself would never end.
    get: (target, member) =>
      typeof member === "symbol" || ["then", "toJSON", "toString"].includes(member)
        ? Reflect.get(target, member)
        : unsupported(bridge, `${name}.${member}`),
  });
}

/**
 * Builds the module `@arg/sdk` on a connection to the host, but for its formats, which only the isolate has.
 *
 * @param {Bridge} bridge
 * @returns {Omit<typeof import("@arg/sdk"), Format>}
 */
export function createSdk(bridge) {
  const actions = createActions(bridge);
  return {
    Headers,
    Response,
    SdkError,
    actions,
    auth: { principal: async () => bridge.call("auth.principal") },
    chat: createChat(bridge),
    code: createCode(bridge),
    db: unsupported(bridge, "db"),
    documents: createDocuments(bridge),
    fetch: createFetch(bridge),
    fs: createFs(bridge),
    host: unsupported(bridge, "host"),
    integrations: unsupported(bridge, "integrations"),
    path,
    servers: createServers(bridge),
    store: createStore(bridge),
    tools: createTools(bridge, actions),
    turn: createTurn(bridge),
    ui: unsupported(bridge, "ui"),
    workspace: createWorkspace(bridge),
  };
}
