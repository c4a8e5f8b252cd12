// Intl, and the locale-aware methods of the built-in types.

import { Collator } from "./collator.js";
import { DateTimeFormat } from "./date-time-format.js";
import { NumberFormat } from "./number-format.js";
import { chooseLocale, getCanonicalLocales, icu, supportedLocalesOf } from "./options.js";
import { ListFormat, PluralRules, RelativeTimeFormat, Segmenter } from "./words.js";

/** @typedef {Record<string, unknown>} Given */

/**
 * Intl's constructors also work without `new`.
 *
 * @param {new (locales?: unknown, given?: Given) => object} Type
 */
function callable(Type) {
  Object.assign(Type, { supportedLocalesOf });
  return new Proxy(Type, { apply: (_, __, [locales, given]) => new Type(locales, given) });
}

export const Intl = {
  Collator: callable(Collator),
  DateTimeFormat: callable(DateTimeFormat),
  ListFormat: callable(ListFormat),
  NumberFormat: callable(NumberFormat),
  PluralRules: callable(PluralRules),
  RelativeTimeFormat: callable(RelativeTimeFormat),
  Segmenter: callable(Segmenter),
  getCanonicalLocales,
};

/**
 * Keeps the last thing made, since a sort asks for the same collator at every comparison.
 *
 * @template T
 * @param {(locales: unknown, given: Given | undefined) => T} make
 * @returns {typeof make}
 */
function keepingLast(make) {
  /** @type {{ key: string, made: T } | undefined} */
  let last;
  return (locales, given) => {
    const key = locales === undefined && given === undefined ? "" : JSON.stringify([locales, given]);
    if (key !== last?.key) last = { key, made: make(locales, given) };
    return last.made;
  };
}

/**
 * @param {object} prototype
 * @param {string} name
 * @param {(self: any, ...args: any[]) => unknown} body
 */
function define(prototype, name, body) {
  /**
   * @this {unknown}
   * @param {unknown[]} args
   */
  function value(...args) {
    return body(this, ...args);
  }
  Object.defineProperty(prototype, name, { value, writable: true, configurable: true });
}

export function installLocaleMethods() {
  const collator = keepingLast((locales, given) => new Collator(locales, given));
  define(String.prototype, "localeCompare", (self, other, locales, given) =>
    collator(locales, given).compare(self, other),
  );
  for (const name of /** @type {const} */ (["LowerCase", "UpperCase"])) {
    define(String.prototype, `toLocale${name}`, (self, locales) => {
      const [text, locale] = [String(self), chooseLocale(locales)];
      // Only these languages have rules of their own.
      const isSpecial = /^(az|el|lt|tr)\b/.test(locale);
      return isSpecial ? icu("changeCase", locale, text.toWellFormed(), name === "UpperCase") : text[`to${name}`]();
    });
  }

  const numberFormat = keepingLast((locales, given) => new NumberFormat(locales, given));
  for (const { prototype } of [Number, BigInt]) {
    define(prototype, "toLocaleString", (self, locales, given) => numberFormat(locales, given).format(self.valueOf()));
  }

  const dateMethods = /** @type {const} */ ({
    toLocaleString: "all",
    toLocaleDateString: "date",
    toLocaleTimeString: "time",
  });
  for (const [name, method] of Object.entries(dateMethods)) {
    const dateFormat = keepingLast((locales, given) => new DateTimeFormat(locales, given, method));
    define(Date.prototype, name, (self, locales, given) =>
      Number.isNaN(self.getTime()) ? "Invalid Date" : dateFormat(locales, given).format(self),
    );
  }

  for (const prototype of [Array.prototype, Object.getPrototypeOf(Uint8Array.prototype)]) {
    define(prototype, "toLocaleString", (self, locales, given) =>
      Array.from(self, (/** @type {any} */ item) => item?.toLocaleString(locales, given) ?? "").join(","),
    );
  }
}
