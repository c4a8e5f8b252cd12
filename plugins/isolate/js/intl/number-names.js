// How en-US writes currencies, units and large numbers. The facts are from the Unicode CLDR.

/** @type {Record<string, string | undefined>} Any other currency is shown by its code. */
export const CURRENCY_SYMBOLS = {
  AUD: "A$", BRL: "R$", CAD: "CA$", CNY: "CN¥", EUR: "€", GBP: "£", HKD: "HK$", ILS: "₪", INR: "₹", JPY: "¥",
  KRW: "₩", MXN: "MX$", NZD: "NZ$", PHP: "₱", TWD: "NT$", USD: "$", VND: "₫", XAF: "FCFA", XCD: "EC$",
  XCG: "Cg.", XOF: "F\u202fCFA", XPF: "CFPF",
}; // prettier-ignore

const WITHOUT_CENTS =
  "AFN ALL BIF CLP COP DJF GNF HUF IDR IQD IRR ISK JPY KMF KPW KRW LAK LBP MGA MMK PKR PYG RWF SLL SOS SYP UGX VND VUV XAF XOF XPF YER";
const WITH_MILS = "BHD JOD KWD LYD OMR TND";

/** @param {string} currency Three capital letters. */
export const currencyDigits = (currency) =>
  WITHOUT_CENTS.includes(currency) ? 0 : WITH_MILS.includes(currency) ? 3 : 2;

/** @type {Record<string, [narrow: string, short: string, shortPlural?: string]>} */
const UNITS = {
  byte: ["B", "byte"],
  kilobyte: ["kB", "kB"],
  megabyte: ["MB", "MB"],
  gigabyte: ["GB", "GB"],
  terabyte: ["TB", "TB"],
  millisecond: ["ms", "ms"],
  second: ["s", "sec"],
  minute: ["m", "min"],
  hour: ["h", "hr"],
  day: ["d", "day", "days"],
  week: ["w", "wk", "wks"],
  month: ["m", "mth", "mths"],
  year: ["y", "yr", "yrs"],
  meter: ["m", "m"],
  kilometer: ["km", "km"],
  mile: ["mi", "mi"],
  gram: ["g", "g"],
  kilogram: ["kg", "kg"],
};

export const UNIT_NAMES = Object.keys(UNITS);

/**
 * @param {string} unit
 * @param {string} display
 * @param {boolean} isOne
 */
export function unitText(unit, display, isOne) {
  const [narrow, short, shortPlural = short] = UNITS[unit];
  if (display === "long") return isOne ? unit : `${unit}s`;
  return display === "narrow" ? narrow : isOne ? short : shortPlural;
}

/** For each further power of a thousand. */
export const COMPACT = {
  short: ["K", "M", "B", "T"],
  long: ["thousand", "million", "billion", "trillion"],
};
