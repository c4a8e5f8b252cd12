import { collation } from "turnbox:native";
import { Options, resolved } from "./options.js";

const KNOWN = ["usage", "sensitivity", "ignorePunctuation", "numeric", "caseFirst", "collation"];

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
    const numeric = options.get("numeric") === undefined ? undefined : Boolean(options.get("numeric"));
    const caseFirst = options.choice("caseFirst", ["upper", "lower", "false"]);
    const locale = options.localeWith({ co: options.get("collation"), kf: caseFirst, kn: numeric });
    this.#settings = {
      locale: options.locale,
      usage: options.choice("usage", ["sort", "search"]) ?? "sort",
      sensitivity: options.choice("sensitivity", ["base", "accent", "case", "variant"]) ?? "variant",
      ignorePunctuation: Boolean(options.get("ignorePunctuation")),
      collation: /-co-(\w+)/.exec(locale)?.[1] ?? "default",
      numeric: /-kn\b(?!-false)/.test(locale),
      caseFirst: /-kf-(\w+)/.exec(locale)?.[1] ?? "false",
    };
    const compare = collation.comparer(locale, this.#settings.sensitivity, this.#settings.ignorePunctuation);
    this.#compare = (a, b) => compare(String(a).toWellFormed(), String(b).toWellFormed());
  }

  get compare() {
    return this.#compare;
  }

  resolvedOptions() {
    return resolved(this.#settings);
  }
}
