// The options that say how a number is rounded, which NumberFormat and PluralRules share.

/** @import { Options } from "./options.js" */

export const DIGIT_OPTIONS = [
  ...["minimumIntegerDigits", "minimumFractionDigits", "maximumFractionDigits"],
  ...["minimumSignificantDigits", "maximumSignificantDigits", "roundingMode", "trailingZeroDisplay"],
];

const ROUNDING_MODES = "ceil floor expand trunc halfCeil halfFloor halfExpand halfTrunc halfEven".split(" ");

/**
 * @param {Options} options
 * @param {string} kind
 * @param {number[]} bounds
 * @param {number[]} defaults
 * @returns {number[] | undefined} The least and the most, if either was given.
 */
function range(options, kind, bounds, defaults) {
  const least = options.integer(`minimum${kind}Digits`, bounds[0], bounds[1]);
  const most = options.integer(`maximum${kind}Digits`, least ?? bounds[0], bounds[1]);
  if (least === undefined && most === undefined) return undefined;
  return [least ?? Math.min(defaults[0], most ?? Infinity), most ?? Math.max(defaults[1], least ?? 0)];
}

/**
 * @param {Options} options
 * @param {number[]} usual The least and the most digits of the fraction.
 * @param {boolean} isCompact Such a number has a rounding of its own, unless one is asked for.
 */
export const digitsOf = (options, usual = [0, 3], isCompact = false) => ({
  minimumIntegerDigits: options.integer("minimumIntegerDigits", 1, 21) ?? 1,
  fraction: range(options, "Fraction", [0, 100], usual) ?? (isCompact ? undefined : usual),
  significant: range(options, "Significant", [1, 21], [1, 21]),
  roundingMode: options.choice("roundingMode", ROUNDING_MODES) ?? "halfExpand",
  trailingZeroDisplay: options.choice("trailingZeroDisplay", ["auto", "stripIfInteger"]) ?? "auto",
});

/** @param {ReturnType<typeof digitsOf>} digits */
export const resolvedDigits = ({ fraction = [0, 0], significant, ...rest }) => ({
  ...rest,
  ...(significant
    ? { minimumSignificantDigits: significant[0], maximumSignificantDigits: significant[1] }
    : { minimumFractionDigits: fraction[0], maximumFractionDigits: fraction[1] }),
});

/**
 * A number's shortest decimal form, which is what ICU rounds. Text keeps all of its digits.
 *
 * @param {unknown} value
 */
export function decimal(value) {
  if (typeof value === "bigint" || (typeof value === "string" && /^-?\d{1,999}(\.\d{1,999})?$/.test(value))) {
    return String(value);
  }
  const number = Number(value);
  return Object.is(number, -0) ? "-0" : String(number);
}
