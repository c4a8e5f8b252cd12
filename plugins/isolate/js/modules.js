// What a script imports: the SDK, on the host's interfaces, its subpaths, and modules that have been evaluated.

import { system } from "turnbox:native";
import { createSdk } from "../../../sdk-guest/js/index.js";
import { issue } from "./faults.js";
import * as formats from "./formats/index.js";
import { finish } from "./loop.js";
import { imported } from "./workspace-modules.js";

/**
 * @typedef {object} Import
 * @property {string} specifier
 * @property {string} [name] The export; none for the whole module.
 * @property {number} [offset] Where it stands in the source.
 */

/** @type {typeof import("@arg/sdk")} */
const sdk = {
  ...createSdk({ call: system.call, finish, failure: ({ code, message }) => issue(code, message) }),
  ...formats,
};

/** @type {Map<string, Record<string, unknown>>} */
const MODULES = new Map([["@arg/sdk", { ...sdk, default: sdk }]]);
for (const [name, namespace] of Object.entries(sdk)) {
  if (/^[A-Z]/.test(name)) continue;
  const exports = { ...namespace, [name]: namespace, SdkError: sdk.SdkError, default: namespace };
  if (name === "fetch") Object.assign(exports, { Headers: sdk.Headers, Response: sdk.Response });
  // A namespace that is a proxy has whatever member is asked of it.
  MODULES.set(
    `@arg/sdk/${name}`,
    typeof namespace === "function" ? Object.setPrototypeOf(exports, namespace) : exports,
  );
}

/** @param {string} specifier */
export const isSdk = (specifier) => specifier.startsWith("@arg/sdk");

/** @param {Import} wanted */
export function resolveImport({ specifier, name, offset }) {
  const module = MODULES.get(specifier) ?? imported(specifier);
  if (module === undefined) {
    const subpaths = [...MODULES.keys()].join(", ");
    throw issue("import_refused", `"${specifier}" does not exist. Import one of: ${subpaths}.`, offset);
  }
  if (name === undefined) return module;
  // A capitalised name is a type, imported without `type`.
  if (module[name] !== undefined || name in module || /^[A-Z]/.test(name)) return module[name];
  const exports = Object.keys(module).filter((key) => key !== "default");
  throw issue("import_refused", `"${specifier}" has no \`${name}\`. It exports ${exports.join(", ")}.`, offset);
}
