// `@arg/sdk` under Node: the isolate's own SDK, on a bridge to the capability socket.

import { SdkError as Failure } from "../js/error.js";
import { createSdk } from "../js/index.js";
import { call } from "./connection.js";

/** @import { Precondition } from "../js/bridge.js" */

/** @type {(name: string) => (...args: unknown[]) => Promise<any>} */
const remote =
  (name) =>
  (...args) =>
    call(name, args);

/** @param {Precondition} expect */
const precondition = (expect) => (expect === undefined ? "any" : expect === null ? "absent" : { revision: expect });

/** @param {any} receipt */
const parsed = (receipt) => ({ ...receipt, output: JSON.parse(receipt.output) });

const sdk = createSdk({
  workspace: {
    read: remote("read"),
    readJson: remote("readJson"),
    readBytes: remote("readBytes"),
    readFile: remote("readFile"),
    readMany: remote("readMany"),
    list: remote("list"),
    info: remote("info"),
    exists: remote("exists"),
    glob: remote("glob"),
    search: remote("search"),
    write: (path, content, expect) => call("write", [path, content, precondition(expect)]),
    writeJson: (path, json, expect) => call("writeJson", [path, json, precondition(expect)]),
    writeMany: (updates) =>
      call("writeMany", [updates.map((each) => ({ ...each, expect: precondition(each.expect) }))]),
    edit: remote("edit"),
    applyPatch: remote("applyPatch"),
    mkdir: remote("mkdir"),
    move: remote("move"),
    copy: remote("copy"),
    remove: remote("remove"),
    watch: remote("watch"),
    poll: remote("poll"),
  },
  actions: {
    list: remote("listActions"),
    schema: remote("schema"),
    describe: remote("describe"),
    run: (...args) => call("run", args).then(parsed),
    runBatch: (...args) => call("runBatch", args).then((receipts) => receipts.map(parsed)),
    getRun: (...args) => call("getRun", args).then(parsed),
    listRuns: () => call("listRuns", []).then((receipts) => receipts.map(parsed)),
  },
  turn: { principal: remote("principal") },
  command: remote("command"),
  tool: (...args) => call("tool", args).then(parsed),
  failure: ({ code, message }) => new Failure(code, message),
  misused: /** @type {() => Promise<never>} */ (remote("misused")),
  unsupported: /** @type {() => Promise<never>} */ (remote("unsupported")),
});

export const {
  SdkError,
  actions,
  auth,
  chat,
  code,
  db,
  documents,
  fs,
  host,
  integrations,
  path,
  servers,
  turn,
  ui,
  workspace,
} = sdk;
export default sdk;
