import { collation } from "turnbox:native";
import { Options, resolved } from "./options.js";

const KNOWN = ["usage", "sensitivity", "ignorePunctuation", "numeric", "caseFirst"];

export class Collator {
  #settings;
  /** @type {(a: unknown, b: unknown) => number} */
  #compare;

  /**
   * @param {unknown} [locales]
   * @param {Record<string, unknown>} [given]
   */
  constructor(locales, given) {
    const options = new Options("Intl.Collator", locales, given, KNOWN);
    this.#settings = {
      usage: options.choice("usage", ["sort", "search"]) ?? "sort",
      sensitivity: options.choice("sensitivity", ["base", "accent", "case", "variant"]) ?? "variant",
      ignorePunctuation: Boolean(options.get("ignorePunctuation")),
      collation: "default",
      numeric: Boolean(options.get("numeric")),
      caseFirst: options.choice("caseFirst", ["upper", "lower", "false"]) ?? "false",
    };
    const { sensitivity, caseFirst, numeric, ignorePunctuation } = this.#settings;
    const compare = collation.comparer(sensitivity, caseFirst, numeric, ignorePunctuation);
    this.#compare = (a, b) => compare(String(a).toWellFormed(), String(b).toWellFormed());
  }

  get compare() {
    return this.#compare;
  }

  resolvedOptions() {
    return resolved(this.#settings);
  }
}
