// From a DateTimeFormat's options to a pattern, such as `MMM d, y`.
//
// ICU4X has a locale's patterns in three lengths, where JavaScript chooses each field's width. So the
// nearest is taken, and its fields are made as wide as was asked.

import { numericDate } from "./numeric-dates.js";
import { icu } from "./options.js";

/** @typedef {Record<string, string | undefined>} Fields */

/** A run of one letter, or quoted text. */
const TOKEN = /'[^']*'|([a-zA-Z])\1*/g;

/** @type {Record<string, number>} */
const WIDTHS = { short: 3, long: 4, narrow: 5 };

/** @type {Record<string, string>} */
export const ZONE_FIELDS = {
  short: "z",
  long: "zzzz",
  shortOffset: "O",
  longOffset: "OOOO",
  shortGeneric: "v",
  longGeneric: "vvvv",
};

/** @param {string} pattern */
export const lettersOf = (pattern) => pattern.replace(/'[^']*'/g, "");

/**
 * @param {string} pattern
 * @param {Fields} fields
 */
function fitted(pattern, { era, year, month = "", day, weekday, hour }) {
  return pattern.replace(TOKEN, (token, letter) => {
    switch (letter) {
      case "G":
        return era ? letter.repeat(WIDTHS[era]) : token;
      case "y":
        return year === "2-digit" ? "yy" : "y";
      case "M":
      case "L":
        // Some languages write a month's name with digits.
        if (token.length > 2) return letter.repeat(WIDTHS[month] ?? token.length);
        return month === "2-digit" ? letter.repeat(2) : token;
      case "d":
        return day === "2-digit" ? "dd" : token;
      case "E":
      case "c":
        return letter.repeat(WIDTHS[weekday ?? ""] ?? token.length);
      case "h":
      case "H":
      case "K":
        return hour === "2-digit" ? letter.repeat(2) : token;
      default:
        return token;
    }
  });
}

/**
 * @param {string} locale
 * @param {Fields} fields
 */
function datePart(locale, fields) {
  const { era, year, month, day, weekday } = fields;
  const shown = [year && "Y", month && "M", day && "D", weekday && "E"].join("");
  if (shown === "") return "";
  /** @param {string} length */
  const own = (length) => icu("datePattern", locale, shown, length, era !== undefined);
  if (shown === "M" && month !== undefined) return "L".repeat(WIDTHS[month] ?? (month === "2-digit" ? 2 : 1));
  if (month === "long") return fitted(own("long"), fields);
  if (month === "short" || month === "narrow") {
    const medium = own("medium");
    return fitted(/MMM|LLL/.test(medium) ? medium : own("long"), fields);
  }
  const isPlain = shown === "YMD" && !era && icu("calendar", locale) === "gregory";
  return fitted((isPlain && numericDate(locale)) || own("short"), fields);
}

/**
 * @param {string} locale
 * @param {Fields} fields
 */
function timePart(locale, fields) {
  const { hour, minute, second } = fields;
  if (hour) {
    const pattern = fitted(icu("timePattern", locale, second ? 2 : minute ? 1 : 0), fields);
    // As in Node, the locale's own padding of the hour is dropped only beside a minute that asks for its own.
    const isUnpadded = hour === "numeric" && minute === "2-digit" && !locale.includes("-hc-");
    return isUnpadded ? pattern.replace(/HH|hh/, (token) => token[0]) : pattern;
  }
  if (minute && second) return /m+[^s]+s+/.exec(icu("timePattern", locale, 2))?.[0] ?? "mm:ss";
  return minute ? "m" : second ? "s" : "";
}

/**
 * @param {string} locale
 * @param {string} length
 * @param {[time: string, date: string, zone: string]} pieces
 * @returns {string}
 */
function glued(locale, length, [time, date, zone]) {
  /** @type {(name: string, ...given: string[]) => string} */
  const fill = (name, ...given) =>
    icu("gluePattern", locale, name).replace(/\{(\d)\}/g, (/** @type {string} */ _, index = 0) => given[index]);
  // A zone with no time stands where the time would.
  const clock = time && zone ? fill("mtz", time, "", zone) : time || zone;
  return date && clock ? fill(`${length[0]}dt`, clock, date) : date || clock;
}

/**
 * @param {string} locale
 * @param {Fields} fields
 */
export function patternOfFields(locale, fields) {
  const { year, month, day, weekday, hour, timeZoneName } = fields;
  const [time, zone] = [timePart(locale, fields), ZONE_FIELDS[timeZoneName ?? ""] ?? ""];
  const date = datePart(locale, fields);
  if (weekday && hour && !year && !month && !day) return `${date} ${glued(locale, "short", [time, "", zone])}`;
  return glued(locale, month === "long" ? "long" : month === "short" ? "medium" : "short", [time, date, zone]);
}

/**
 * @param {string} locale
 * @param {string | undefined} dateStyle
 * @param {string | undefined} timeStyle
 */
export function patternOfStyles(locale, dateStyle, timeStyle) {
  const length = dateStyle === "full" ? "long" : (dateStyle ?? "short");
  const own = dateStyle ? icu("datePattern", locale, dateStyle === "full" ? "YMDE" : "YMD", length, false) : "";
  // Scripts ask for en-CA in order to get ISO 8601.
  const date = dateStyle === "short" && numericDate(locale) === "y-MM-dd" ? "y-MM-dd" : own;
  const time = timeStyle ? icu("timePattern", locale, timeStyle === "short" ? 1 : 2) : "";
  return glued(locale, length, [time, date, timeStyle === "full" ? "zzzz" : timeStyle === "long" ? "z" : ""]);
}
