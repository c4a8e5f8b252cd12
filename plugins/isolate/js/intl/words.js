// Intl's plurals, relative times, lists and segments.

import { DIGIT_OPTIONS, decimal, digitsOf, resolvedDigits } from "./digits.js";
import { Options, icu, joinParts } from "./options.js";

/** @import { Given, Part } from "./options.js" */

const STYLES = ["long", "short", "narrow"];

export class PluralRules {
  #settings;
  #digits;

  /**
   * @param {unknown} [locales]
   * @param {Given} [given]
   */
  constructor(locales, given) {
    const options = new Options("Intl.PluralRules", locales, given, ["type", ...DIGIT_OPTIONS]);
    this.#settings = { locale: options.locale, type: options.choice("type", ["cardinal", "ordinal"]) ?? "cardinal" };
    this.#digits = digitsOf(options);
  }

  /** @param {unknown} value */
  select(value) {
    const { locale, type } = this.#settings;
    return icu("plural", locale, type === "ordinal", this.#digits, decimal(Number(value)));
  }

  resolvedOptions() {
    const pluralCategories = icu("pluralCategories", this.#settings.locale, this.#settings.type === "ordinal");
    return { ...this.#settings, ...resolvedDigits(this.#digits), pluralCategories };
  }
}

export class RelativeTimeFormat {
  #settings;
  #digits;

  /**
   * @param {unknown} [locales]
   * @param {Given} [given]
   */
  constructor(locales, given) {
    const options = new Options("Intl.RelativeTimeFormat", locales, given, ["style", "numeric", "numberingSystem"]);
    this.#settings = {
      locale: options.localeWith({ nu: options.get("numberingSystem") }),
      style: options.choice("style", STYLES) ?? "long",
      numeric: options.choice("numeric", ["always", "auto"]) ?? "always",
    };
    this.#digits = digitsOf(options);
  }

  /**
   * @param {unknown} value
   * @param {unknown} units
   */
  format(value, units) {
    return joinParts(this.formatToParts(value, units));
  }

  /**
   * @param {unknown} value
   * @param {unknown} units
   */
  formatToParts(value, units) {
    const [{ locale, style, numeric }, unit] = [this.#settings, String(units).replace(/s$/, "")];
    /** @type {Part[]} */
    const parts = icu("relativeTime", locale, style, numeric === "auto", this.#digits, decimal(Number(value)), unit);
    return parts.map((part) => (part.type === "literal" ? part : { ...part, unit }));
  }

  resolvedOptions() {
    return { ...this.#settings, numberingSystem: icu("numberingSystem", this.#settings.locale) };
  }
}

export class ListFormat {
  #settings;

  /**
   * @param {unknown} [locales]
   * @param {Given} [given]
   */
  constructor(locales, given) {
    const options = new Options("Intl.ListFormat", locales, given, ["type", "style"]);
    const type = options.choice("type", ["conjunction", "disjunction", "unit"]) ?? "conjunction";
    this.#settings = { locale: options.locale, type, style: options.choice("style", STYLES) ?? "long" };
  }

  /** @param {Iterable<unknown>} [items] */
  format(items) {
    return joinParts(this.formatToParts(items));
  }

  /**
   * @param {Iterable<unknown>} items
   * @returns {Part[]}
   */
  formatToParts(items = []) {
    const texts = Array.from(items, (item) => {
      if (typeof item !== "string") throw new TypeError(`A list's items must be strings, and ${item} is not.`);
      return item.toWellFormed();
    });
    const { locale, type, style } = this.#settings;
    return icu("list", locale, type, style, texts);
  }

  resolvedOptions() {
    return { ...this.#settings };
  }
}

export class Segmenter {
  #settings;

  /**
   * @param {unknown} [locales]
   * @param {Given} [given]
   */
  constructor(locales, given) {
    const options = new Options("Intl.Segmenter", locales, given, ["granularity"]);
    const granularity = options.choice("granularity", ["grapheme", "word", "sentence"]) ?? "grapheme";
    this.#settings = { locale: options.locale, granularity };
  }

  /** @param {unknown} text */
  segment(text) {
    const input = String(text);
    /** @type {[number[], boolean[]]} */
    const [ends, areWords] = icu("segment", this.#settings.granularity, input.toWellFormed());
    /** @param {number} nth */
    const segment = (nth) => {
      const index = ends[nth - 1] ?? 0;
      const found = { segment: input.slice(index, ends[nth]), index, input };
      return nth in areWords ? { ...found, isWordLike: areWords[nth] } : found;
    };
    return {
      containing: (index = 0) =>
        index >= 0 && index < input.length ? segment(ends.findIndex((end) => end > index)) : undefined,
      [Symbol.iterator]: () => ends.keys().map(segment),
    };
  }

  resolvedOptions() {
    return { ...this.#settings };
  }
}
