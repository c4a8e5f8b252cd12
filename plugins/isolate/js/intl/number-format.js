import { DIGIT_OPTIONS, decimal, digitsOf, resolvedDigits } from "./digits.js";
import { Options, icu, resolved } from "./options.js";

const KNOWN = [
  ...["style", "currency", "currencyDisplay", "currencySign", "unit", "unitDisplay", "notation", "compactDisplay"],
  ...["useGrouping", "signDisplay", "numberingSystem", ...DIGIT_OPTIONS],
];

/** @type {Record<string, string | undefined>} ICU4X has no units of data, so these are English alone. */
const DATA_UNITS = { byte: "B", kilobyte: "kB", megabyte: "MB", gigabyte: "GB", terabyte: "TB", petabyte: "PB" };

/**
 * What follows one of a unit of data, and several.
 *
 * @param {string} unit
 * @param {string} display
 */
function dataUnit(unit, display) {
  const symbol = Object.hasOwn(DATA_UNITS, unit) ? DATA_UNITS[unit] : undefined;
  if (symbol === undefined) return undefined;
  const both = display === "narrow" ? symbol : ` ${unit === "byte" ? unit : symbol}`;
  return display === "long" ? [` ${unit}`, ` ${unit}s`] : [both, both];
}

/** @param {Options} options */
function styleOf(options) {
  const style = options.choice("style", ["decimal", "percent", "currency", "unit"]) ?? "decimal";
  if (style === "decimal" || style === "percent") return { shown: { style }, sent: style };
  if (options.get(style) === undefined) throw new TypeError(`The style "${style}" needs the option \`${style}\`.`);
  if (style === "unit") {
    const unit = String(options.get("unit"));
    const unitDisplay = options.choice("unitDisplay", ["short", "long", "narrow"]) ?? "short";
    const own = /^en\b/.test(options.locale) ? dataUnit(unit, unitDisplay) : undefined;
    return { shown: { style, unit, unitDisplay }, sent: { unit: [unit, unitDisplay, own] } };
  }
  const currency = String(options.get("currency")).toUpperCase();
  if (!/^[A-Z]{3}$/.test(currency)) throw new RangeError(`Invalid currency code: ${currency}`);
  const currencyDisplay = options.choice("currencyDisplay", ["symbol", "narrowSymbol", "code", "name"]) ?? "symbol";
  const currencySign = options.choice("currencySign", ["standard", "accounting"]) ?? "standard";
  const sent = { currency: [currency, currencyDisplay, currencySign === "accounting"] };
  return { shown: { style, currency, currencyDisplay, currencySign }, sent };
}

export class NumberFormat {
  #shown;
  #settings;

  /**
   * @param {unknown} [locales]
   * @param {Record<string, unknown>} [given]
   */
  constructor(locales, given) {
    const options = new Options("Intl.NumberFormat", locales, given, KNOWN);
    const { shown, sent } = styleOf(options);
    const notation = options.choice("notation", ["standard", "compact", "scientific", "engineering"]) ?? "standard";
    const cents = shown.currency && icu("currencyDigits", shown.currency);
    const grouping = options.get("useGrouping") ?? (notation === "compact" ? "min2" : "auto");
    this.#shown = { locale: options.locale, ...shown };
    this.#settings = {
      locale: options.localeWith({ nu: options.get("numberingSystem") }),
      style: sent,
      digits: digitsOf(options, [cents ?? 0, cents ?? (shown.style === "percent" ? 0 : 3)], notation === "compact"),
      useGrouping:
        typeof grouping === "string"
          ? (options.choice("useGrouping", ["always", "auto", "min2"]) ?? grouping)
          : grouping
            ? "always"
            : "never",
      notation,
      compactDisplay: options.choice("compactDisplay", ["short", "long"]) ?? "short",
      signDisplay: options.choice("signDisplay", ["auto", "always", "exceptZero", "negative", "never"]) ?? "auto",
    };
    // A unit that there are no words for is refused here, and not at the first number.
    if (shown.unit) this.format(0);
  }

  /** @returns {(value: unknown) => string} */
  get format() {
    return (value) => icu("number", this.#settings, decimal(value), false);
  }

  /** @param {unknown} value */
  formatToParts(value) {
    return icu("number", this.#settings, decimal(value), true);
  }

  resolvedOptions() {
    const { locale, digits, useGrouping, notation, compactDisplay, signDisplay } = this.#settings;
    return resolved({
      ...this.#shown,
      numberingSystem: /-nu-(\w+)/.exec(locale)?.[1] ?? icu("numberingSystem", locale),
      ...resolvedDigits(digits),
      useGrouping: useGrouping !== "never" && useGrouping,
      notation,
      compactDisplay: notation === "compact" ? compactDisplay : undefined,
      signDisplay,
    });
  }
}
