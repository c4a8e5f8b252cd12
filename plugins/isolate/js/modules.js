// The modules that a script may import: the SDK, on the host's interfaces, and its subpaths.

import { system } from "turnbox:native";
import { createSdk } from "../../../sdk-guest/js/index.js";
import { importAdvice } from "./advice.js";
import { issue } from "./faults.js";
import { finish } from "./loop.js";

/**
 * @typedef {object} Import
 * @property {string} specifier
 * @property {string} [name] The export; none for the whole module.
 * @property {number} [offset] Where it stands in the source.
 */

const sdk = createSdk({ call: system.call, finish, failure: ({ code, message }) => issue(code, message) });

/** @type {Map<string, Record<string, unknown>>} */
const MODULES = new Map([["@arg/sdk", { ...sdk, default: sdk }]]);
for (const [name, namespace] of Object.entries(sdk)) {
  if (namespace === sdk.SdkError) continue;
  const exports = { ...namespace, [name]: namespace, SdkError: sdk.SdkError, default: namespace };
  // A namespace that is a proxy has whatever member is asked of it.
  MODULES.set(
    `@arg/sdk/${name}`,
    typeof namespace === "function" ? Object.setPrototypeOf(exports, namespace) : exports,
  );
}

/** @param {Import} wanted */
export function resolveImport({ specifier, name, offset }) {
  const module = MODULES.get(specifier);
  if (module === undefined) {
    const subpaths = `"${specifier}" does not exist. Import one of: ${[...MODULES.keys()].join(", ")}.`;
    throw issue("import_refused", specifier.startsWith("@arg/sdk/") ? subpaths : importAdvice(specifier), offset);
  }
  if (name === undefined) return module;
  // A capitalised name is a type, imported without `type`.
  if (module[name] !== undefined || /^[A-Z]/.test(name)) return module[name];
  const exports = Object.keys(module).filter((key) => key !== "default");
  throw issue("import_refused", `"${specifier}" has no \`${name}\`. It exports ${exports.join(", ")}.`, offset);
}
