import { ROUNDING_MODES, decimalOf, order, round, shift, split } from "./decimal.js";
import { COMPACT, CURRENCY_SYMBOLS, UNIT_NAMES, currencyDigits, unitText } from "./number-names.js";
import { Options, joinParts, part, resolved } from "./options.js";

/** @import { Decimal } from "./decimal.js" */
/** @import { Part } from "./options.js" */

const KNOWN = [
  ...["style", "currency", "currencyDisplay", "currencySign", "unit", "unitDisplay", "notation", "compactDisplay"],
  ...["minimumIntegerDigits", "minimumFractionDigits", "maximumFractionDigits", "useGrouping", "signDisplay"],
  ...["minimumSignificantDigits", "maximumSignificantDigits", "roundingMode", "trailingZeroDisplay", "numberingSystem"],
];

/**
 * @param {Options} options
 * @param {string} kind
 * @param {[least: number, most: number]} bounds
 * @param {[least: number, most: number]} defaults
 */
function digitRange(options, kind, bounds, defaults) {
  const least = options.integer(`minimum${kind}Digits`, ...bounds);
  const most = options.integer(`maximum${kind}Digits`, least ?? bounds[0], bounds[1]);
  return {
    isGiven: least !== undefined || most !== undefined,
    least: least ?? Math.min(defaults[0], most ?? Infinity),
    most: most ?? Math.max(defaults[1], least ?? 0),
  };
}

/** @param {Options} options */
function settingsOf(options) {
  const style = options.choice("style", ["decimal", "percent", "currency", "unit"]) ?? "decimal";
  const notation = options.choice("notation", ["standard", "compact", "scientific", "engineering"]) ?? "standard";
  if ((style === "currency" || style === "unit") && options.get(style) === undefined) {
    throw new TypeError(`The style "${style}" needs the option \`${style}\`.`);
  }
  const currency = style === "currency" ? String(options.get("currency")).toUpperCase() : undefined;
  if (currency !== undefined && !/^[A-Z]{3}$/.test(currency))
    throw new RangeError(`Invalid currency code: ${currency}`);

  const cents = currency === undefined ? undefined : currencyDigits(currency);
  const fraction = digitRange(options, "Fraction", [0, 100], [cents ?? 0, cents ?? (style === "percent" ? 0 : 3)]);
  const significant = digitRange(options, "Significant", [1, 21], [1, 21]);
  const grouping = options.get("useGrouping");
  const usualGrouping = notation === "compact" ? "min2" : "auto";
  return {
    style,
    currency,
    currencyDisplay: options.choice("currencyDisplay", ["symbol", "code"]) ?? "symbol",
    currencySign: options.choice("currencySign", ["standard", "accounting"]) ?? "standard",
    unit: style === "unit" ? options.choice("unit", UNIT_NAMES) : undefined,
    unitDisplay: options.choice("unitDisplay", ["short", "long", "narrow"]) ?? "short",
    minimumIntegerDigits: options.integer("minimumIntegerDigits", 1, 21) ?? 1,
    fraction,
    significant,
    useGrouping:
      typeof grouping === "string"
        ? options.choice("useGrouping", ["always", "auto", "min2"])
        : grouping === undefined
          ? usualGrouping
          : Boolean(grouping) && "always",
    notation,
    compactDisplay: options.choice("compactDisplay", ["short", "long"]) ?? "short",
    signDisplay: options.choice("signDisplay", ["auto", "always", "exceptZero", "negative", "never"]) ?? "auto",
    roundingMode: options.choice("roundingMode", ROUNDING_MODES) ?? "halfExpand",
    trailingZeroDisplay: options.choice("trailingZeroDisplay", ["auto", "stripIfInteger"]) ?? "auto",
  };
}

/** @typedef {ReturnType<typeof settingsOf>} Settings */

/**
 * Rounds as the settings ask, and says how many digits the fraction must show.
 *
 * @param {Settings} settings
 * @param {Decimal} decimal
 * @param {boolean} isNegative
 */
function rounded({ significant, fraction, notation, roundingMode }, decimal, isNegative) {
  /** @param {number} exponent */
  const to = (exponent) => round(decimal, exponent, roundingMode, isNegative);
  if (significant.isGiven) {
    const value = to(order(decimal) + 1 - significant.most);
    return { value, places: significant.least - 1 - order(value) };
  }
  // Compact numbers keep two significant digits, or every digit before the point.
  if (notation === "compact" && !fraction.isGiven) return { value: to(Math.min(0, order(decimal) - 1)), places: 0 };
  return { value: to(-fraction.most), places: fraction.least };
}

/**
 * The power of ten that the notation takes out of a number of this order.
 *
 * @param {string} notation
 * @param {number} first
 */
function powerFor(notation, first) {
  const thousands = Math.floor(first / 3) * 3;
  if (notation === "compact") return Math.min(Math.max(thousands, 0), COMPACT.short.length * 3);
  return notation === "scientific" ? first : notation === "engineering" ? thousands : 0;
}

/**
 * @param {Settings} settings
 * @param {number | bigint} magnitude
 * @param {boolean} isNegative
 * @returns {{ parts: Part[], isZero: boolean }}
 */
function digitsOf(settings, magnitude, isNegative) {
  if (magnitude === Infinity) return { parts: [part("infinity", "∞")], isZero: false };
  if (Number.isNaN(magnitude)) return { parts: [part("nan", "NaN")], isZero: true };
  const { notation, compactDisplay, useGrouping } = settings;

  const exact = shift(decimalOf(magnitude), settings.style === "percent" ? 2 : 0);
  const firstTry = powerFor(notation, order(exact));
  // Rounding can carry into the next power: 999,999 is 1M.
  const carried = rounded(settings, shift(exact, -firstTry), isNegative).value;
  const power = powerFor(notation, order(carried) + firstTry);
  const { value, places } = rounded(settings, shift(exact, -power), isNegative);

  const [whole, fraction] = split(value);
  const integer = whole.padStart(settings.minimumIntegerDigits, "0");
  const isGrouped = useGrouping && integer.length > (useGrouping === "min2" ? 4 : 3);
  const groups = isGrouped ? integer.split(/(?=(?:\d{3})+$)/) : [integer];
  const parts = groups.flatMap((group) => [part("group", ","), part("integer", group)]).slice(1);

  const isStripped = fraction === "" && settings.trailingZeroDisplay === "stripIfInteger";
  const padded = isStripped ? "" : fraction.padEnd(places, "0");
  if (padded) parts.push(part("decimal", "."), part("fraction", padded));

  if (notation === "compact" && power > 0) {
    if (compactDisplay === "long") parts.push(part("literal", " "));
    parts.push(part("compact", COMPACT[compactDisplay][power / 3 - 1]));
  } else if (notation === "scientific" || notation === "engineering") {
    parts.push(part("exponentSeparator", "E"));
    if (power < 0) parts.push(part("exponentMinusSign", "-"));
    parts.push(part("exponentInteger", String(Math.abs(power))));
  }
  return { parts, isZero: value.digits === 0n };
}

/**
 * @param {Settings} settings
 * @param {unknown} input
 */
function partsOf(settings, input) {
  const { style, currency, unit, unitDisplay, signDisplay } = settings;
  const number = typeof input === "bigint" ? input : Number(input);
  const isNegative = number < 0 || Object.is(number, -0);
  const { parts, isZero } = digitsOf(settings, isNegative ? -number : number, isNegative);

  if (style === "percent") parts.push(part("percentSign", "%"));
  if (unit !== undefined) {
    const name = part("unit", unitText(unit, unitDisplay, joinParts(parts) === "1"));
    parts.push(...(unitDisplay === "narrow" ? [name] : [part("literal", " "), name]));
  }
  if (currency !== undefined) {
    const symbol = (settings.currencyDisplay === "symbol" && CURRENCY_SYMBOLS[currency]) || currency;
    if (/[A-Z.]$/.test(symbol) && parts[0].type === "integer") parts.unshift(part("literal", "\u00a0"));
    parts.unshift(part("currency", symbol));
  }

  if (signDisplay === "never" || (isZero && (signDisplay === "exceptZero" || signDisplay === "negative"))) return parts;
  if (!isNegative) return ["always", "exceptZero"].includes(signDisplay) ? [part("plusSign", "+"), ...parts] : parts;
  return currency !== undefined && settings.currencySign === "accounting" && settings.notation !== "compact"
    ? [part("literal", "("), ...parts, part("literal", ")")]
    : [part("minusSign", "-"), ...parts];
}

export class NumberFormat {
  #settings;

  /**
   * @param {unknown} [locales]
   * @param {Record<string, unknown>} [given]
   */
  constructor(locales, given) {
    this.#settings = settingsOf(new Options("Intl.NumberFormat", locales, given, KNOWN));
  }

  /** @returns {(value: unknown) => string} */
  get format() {
    return (value) => joinParts(this.formatToParts(value));
  }

  /** @param {unknown} value */
  formatToParts(value) {
    return partsOf(this.#settings, value);
  }

  resolvedOptions() {
    const { fraction, significant, ...rest } = this.#settings;
    const digits = significant.isGiven
      ? { minimumSignificantDigits: significant.least, maximumSignificantDigits: significant.most }
      : { minimumFractionDigits: fraction.least, maximumFractionDigits: fraction.most };
    return resolved({ numberingSystem: "latn", ...rest, ...digits });
  }
}
