// The workspace's own modules and packages, where the turn may import them.
//
// QuickJS links ES modules itself. Whatever else one of them imports, which is the SDK, JSON or
// CommonJS, is evaluated here first, and stands behind a module that exports its members.

import { modules, system } from "turnbox:native";
import { importAdvice } from "./advice.js";
import { issue } from "./faults.js";
import { isSdk, resolveImport } from "./modules.js";

/** @type {Map<string, string | { exports: any }>} By name: an ES module's code, or what another exports. */
const loaded = new Map();
/** @type {Map<string, Record<string, unknown>>} The ES modules that have been evaluated for the script. */
const namespaces = new Map();
/** @type {Map<string, string>} What has been found, by the kind of import, its folder and its specifier. */
const names = new Map();

/** What a package's `browser` field leaves out. */
const NOTHING = "./";

/**
 * @param {string} specifier
 * @param {string | undefined} from The importing module's name. Any other stands for the script.
 * @param {boolean} isRequire
 * @param {number} [offset]
 */
export function moduleName(specifier, from, isRequire = false, offset = undefined) {
  if (isSdk(specifier)) return specifier;
  const importer = from?.startsWith("./") ? from.slice(2) : undefined;
  const key = `${isRequire} ${importer?.replace(/[^/]*$/, "")}\n${specifier}`;
  try {
    const name = names.get(key) ?? `./${system.call("findModule", specifier.toWellFormed(), importer, isRequire)}`;
    names.set(key, name);
    return name;
  } catch (error) {
    const { code, message } = /** @type {import("@arg/sdk").SdkError} */ (error);
    throw issue(code, code === "import_refused" ? importAdvice(specifier, message) : message, offset);
  }
}

/** @param {string} name */
function load(name) {
  if (isSdk(name)) return { exports: resolveImport({ specifier: name }) };
  const known = name === NOTHING ? { exports: {} } : loaded.get(name);
  if (known !== undefined) return known;
  const path = name.slice(2);
  const source = system.call("readModule", path);
  const compiled = name.endsWith(".json") ? json(path, source) : modules.compile(name, source);
  if (typeof compiled === "string") return (loaded.set(name, compiled), compiled);

  // It is known before it runs, since two modules may require each other.
  const module = { exports: {} };
  loaded.set(name, module);
  try {
    compiled.call(module.exports, module.exports, (/** @type {unknown} */ wanted) => require(wanted, name), module);
  } catch (error) {
    loaded.delete(name);
    throw error;
  }
  return module;
}

/**
 * @param {string} path
 * @param {string} source
 * @returns {Exclude<ReturnType<typeof modules.compile>, string>}
 */
const json = (path, source) => (_exports, _require, module) => {
  try {
    module.exports = JSON.parse(source);
  } catch (error) {
    throw issue("syntax_error", `${path} is not JSON: ${/** @type {Error} */ (error).message}`);
  }
};

/**
 * @param {unknown} specifier
 * @param {string} [from]
 */
export function require(specifier, from) {
  const name = moduleName(String(specifier), from, true);
  const module = load(name);
  if (typeof module !== "string") return module.exports;
  throw issue("import_refused", `${name.slice(2)} is an ES module, which cannot be required. Use \`import\`.`);
}

/**
 * What an ES module sees of one that is not. Code that was compiled from an ES module keeps its own default.
 *
 * @param {string} name
 * @returns {Record<string, unknown>}
 */
export function membersOf(name) {
  const { exports } = /** @type {{ exports: any }} */ (load(name));
  if (isSdk(name)) return exports;
  const hasMembers = Object(exports) === exports && !Array.isArray(exports);
  return {
    ...(hasMembers && exports),
    default: exports?.__esModule && "default" in exports ? exports.default : exports,
  };
}

/** @param {string} name */
export function moduleCode(name) {
  const module = load(name);
  if (typeof module === "string") return module;
  const keys = Object.keys(membersOf(name)).filter((key) => key.isWellFormed());
  const lines = keys.map((key, index) => {
    const quoted = JSON.stringify(key);
    return `const _${index} = members[${quoted}]; export { _${index} as ${quoted} };`;
  });
  return [`const members = $turnbox.membersOf(${JSON.stringify(name)});`, ...lines].join("\n");
}

/**
 * Evaluates a module for the script.
 *
 * @param {string} specifier
 * @param {number} [offset] Where it stands in the source.
 * @returns {Promise<Record<string, unknown>>}
 */
export async function importModule(specifier, offset) {
  const name = moduleName(specifier, undefined, false, offset);
  const namespace = typeof load(name) === "string" ? await import(specifier) : membersOf(name);
  namespaces.set(specifier, namespace);
  return namespace;
}

/** @param {string} specifier One that `importModule` has been given. */
export const imported = (specifier) => namespaces.get(specifier);
