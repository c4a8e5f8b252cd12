// `@arg/sdk` under Node: the isolate's own SDK, on a bridge to the capability socket.

import { SdkError as Failure } from "../js/error.js";
import { createSdk } from "../js/index.js";
import { call } from "./connection.js";

const sdk = createSdk({
  call,
  finish: (pending) => call("finish", pending),
  failure: ({ code, message }) => new Failure(code, message),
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
