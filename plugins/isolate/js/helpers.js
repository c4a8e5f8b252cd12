// The global `$turnbox`, which the rewritten script calls. See `syntax/`.

import { ABSENT } from "./advice.js";
import { thrown } from "./faults.js";
import { isSdk, resolveImport } from "./modules.js";
import { importModule, membersOf, require } from "./workspace-modules.js";

/** Getters for the globals that the isolate lacks. A script may have set one itself. */
const absent = { null: null };
for (const [name, advice] of Object.entries(ABSENT)) {
  Object.defineProperty(absent, name, {
    get() {
      if (name in globalThis) return Reflect.get(globalThis, name);
      if (name === "require") return (/** @type {unknown} */ specifier) => require(specifier);
      throw new ReferenceError(advice);
    },
  });
}

const helpers = {
  absent,
  membersOf,
  thrown,

  /** @param {number} offset Where a value stands that cannot be destructured. */
  nothing(offset) {
    throw thrown(offset, new TypeError("Cannot destructure this value, since it is undefined or null"));
  },

  /** @param {unknown} specifier */
  import: async (specifier) =>
    isSdk(String(specifier)) ? resolveImport({ specifier: String(specifier) }) : importModule(String(specifier)),

  /** @param {unknown} exported A lone function, or the default export. */
  main: (exported) => (typeof exported === "function" ? exported(globalThis.input) : exported),

  /**
   * @param {Record<string, string | number>} target
   * @param {(add: (name: string, value?: string | number) => string | number) => void} define
   */
  enum(target, define) {
    let next = 0;
    define((name, value = next) => {
      target[name] = value;
      if (typeof value === "number") {
        target[value] = name;
        next = value + 1;
      }
      return value;
    });
  },

  /**
   * Exports a variable from a namespace.
   *
   * @param {object} namespace
   * @param {string} name
   * @param {() => unknown} get
   * @param {(value: unknown) => void} set
   */
  expose(namespace, name, get, set) {
    Object.defineProperty(namespace, name, { get, set, enumerable: true, configurable: true });
  },
};

Object.defineProperty(globalThis, "$turnbox", { value: Object.freeze(helpers) });
