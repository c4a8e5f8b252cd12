// The global `$turnbox`, which the rewritten script calls. See `syntax/`.

import { ABSENT, importAdvice } from "./advice.js";
import { issue, thrown } from "./faults.js";
import { resolveImport } from "./modules.js";

/** @param {unknown} specifier */
function require(specifier) {
  throw issue("import_refused", importAdvice(String(specifier)));
}

/** Getters for the globals that the isolate lacks. A script may have set one itself. */
const absent = { null: null };
for (const [name, advice] of Object.entries(ABSENT)) {
  Object.defineProperty(absent, name, {
    get() {
      if (name in globalThis) return Reflect.get(globalThis, name);
      if (name === "require") return require;
      throw new ReferenceError(advice);
    },
  });
}

const helpers = {
  absent,
  thrown,

  /** @param {number} offset Where a value stands that cannot be destructured. */
  nothing(offset) {
    throw thrown(offset, new TypeError("Cannot destructure this value, since it is undefined or null"));
  },

  /** @param {unknown} specifier */
  import: async (specifier) => resolveImport({ specifier: String(specifier) }),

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
