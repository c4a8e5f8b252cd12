// Exact rounding of a number's shortest decimal form, which is what ICU rounds.

/** @typedef {{ digits: bigint, exponent: number }} Decimal The value `digits * 10 ** exponent`. */

/**
 * Whether each mode rounds the magnitude up, given the sign and the digit that would be last.
 *
 * @type {Record<string, (isNegative: boolean, isOdd: boolean) => boolean>}
 */
const DIRECTIONS = {
  ceil: (isNegative) => !isNegative,
  floor: (isNegative) => isNegative,
  expand: () => true,
  trunc: () => false,
  even: (_, isOdd) => isOdd,
};

export const ROUNDING_MODES = ["ceil", "floor", "expand", "trunc"].concat(
  ["Ceil", "Floor", "Expand", "Trunc", "Even"].map((direction) => `half${direction}`),
);

/**
 * @param {number | bigint} magnitude Finite, and not negative.
 * @returns {Decimal}
 */
export function decimalOf(magnitude) {
  const [mantissa, power = "0"] = String(magnitude).split("e");
  const [whole, fraction = ""] = mantissa.split(".");
  return { digits: BigInt(whole + fraction), exponent: Number(power) - fraction.length };
}

/**
 * The power of ten of the first digit.
 *
 * @param {Decimal} decimal
 */
export const order = ({ digits, exponent }) => (digits === 0n ? 0 : String(digits).length + exponent - 1);

/**
 * @param {Decimal} decimal
 * @param {number} places
 * @returns {Decimal}
 */
export const shift = ({ digits, exponent }, places) => ({ digits, exponent: exponent + places });

/**
 * Rounds to a multiple of `10 ** exponent`.
 *
 * @param {Decimal} decimal
 * @param {number} exponent
 * @param {string} mode
 * @param {boolean} isNegative
 * @returns {Decimal}
 */
export function round(decimal, exponent, mode, isNegative) {
  if (decimal.exponent >= exponent) return decimal;
  const unit = 10n ** BigInt(exponent - decimal.exponent);
  const [digits, rest] = [decimal.digits / unit, decimal.digits % unit];
  const goesUp = DIRECTIONS[mode.replace("half", "").toLowerCase()](isNegative, digits % 2n === 1n);
  const isUp = mode.startsWith("half") && rest * 2n !== unit ? rest * 2n > unit : rest > 0n && goesUp;
  return { digits: isUp ? digits + 1n : digits, exponent };
}

/**
 * The digits before and after the point, with no needless zeros.
 *
 * @param {Decimal} decimal
 */
export function split({ digits, exponent }) {
  if (digits === 0n) return ["0", ""];
  if (exponent >= 0) return [digits + "0".repeat(exponent), ""];
  const text = String(digits).padStart(1 - exponent, "0");
  return [text.slice(0, exponent), text.slice(exponent).replace(/0+$/, "")];
}
