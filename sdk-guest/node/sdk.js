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
  Headers,
  Response,
  SdkError,
  actions,
  auth,
  chat,
  code,
  db,
  documents,
  fetch,
  fs,
  host,
  integrations,
  path,
  servers,
  store,
  tools,
  turn,
  ui,
  workspace,
} = sdk;

/**
 * @param {string} name
 * @returns {object}
 */
const onlyInIsolate = (name) =>
  new Proxy(Object.create(null), {
    get: (_, member) => () => {
      const message = `${name}.${String(member)} is only in the isolate. Use run_code, or a package from npm.`;
      throw new Failure("unsupported_capability", message);
    },
  });

const NAMES = "csv diff gzip html image sqlite tar toml xlsx xml yaml zip".split(" ");
const formats = Object.fromEntries(NAMES.map((name) => [name, onlyInIsolate(name)]));

export const { csv, diff, gzip, html, image, sqlite, tar, toml, xlsx, xml, yaml, zip } = formats;
export default { ...sdk, ...formats };
