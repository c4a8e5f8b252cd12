import { system } from "turnbox:native";
import { ZONE_FIELDS, lettersOf, patternOfFields, patternOfStyles } from "./date-pattern.js";
import { NumberFormat } from "./number-format.js";
import { Options, icu, joinParts, resolved } from "./options.js";

/** @import { Fields } from "./date-pattern.js" */
/** @import { Part } from "./options.js" */

const NUMERIC = ["numeric", "2-digit"];
const NAMED = ["long", "short", "narrow"];
const STYLES = ["full", "long", "medium", "short"];

const DATE_FIELDS = { weekday: NAMED, year: NUMERIC, month: [...NUMERIC, ...NAMED], day: NUMERIC };
const TIME_FIELDS = { hour: NUMERIC, minute: NUMERIC, second: NUMERIC, fractionalSecondDigits: ["1", "2", "3"] };
const FIELDS = { era: NAMED, ...DATE_FIELDS, ...TIME_FIELDS, timeZoneName: Object.keys(ZONE_FIELDS) };

const KNOWN = [
  ...Object.keys(FIELDS),
  ...["dateStyle", "timeStyle", "hour12", "hourCycle", "timeZone", "calendar", "numberingSystem"],
];

/** @type {Record<string, string | undefined>} */
const HOUR_CYCLES = { K: "h11", h: "h12", H: "h23" };

/**
 * @param {Fields} fields
 * @param {object} group
 */
const hasAny = (fields, group) => Object.keys(group).some((name) => fields[name] !== undefined);

/**
 * @param {Options} options
 * @param {"date" | "time" | "all" | undefined} method Which of Date's methods asks, if any does.
 * @returns {Fields}
 */
function fieldsOf(options, method) {
  const fields = Object.fromEntries(
    Object.entries(FIELDS).map(([name, values]) => [name, options.choice(name, values)]),
  );
  const [dateStyle, timeStyle] = [options.choice("dateStyle", STYLES), options.choice("timeStyle", STYLES)];
  if (dateStyle || timeStyle) {
    if (hasAny(fields, FIELDS) || (dateStyle && method === "time") || (timeStyle && method === "date")) {
      throw new TypeError("dateStyle and timeStyle cannot be combined with single fields, or used for the other half.");
    }
    return { dateStyle, timeStyle };
  }
  if ((fields.hour && fields.second && !fields.minute) || (fields.fractionalSecondDigits && !fields.second)) {
    throw options.unsupported("those fields alone", "fields that are next to each other");
  }
  const [hasDate, hasTime] = [hasAny(fields, DATE_FIELDS), hasAny(fields, TIME_FIELDS)];
  if (method === "date" ? hasDate : method === "time" ? hasTime : hasDate || hasTime) return fields;
  return {
    ...fields,
    ...(method !== "time" && { year: "numeric", month: "numeric", day: "numeric" }),
    ...((method === "time" || method === "all") && { hour: "numeric", minute: "numeric", second: "numeric" }),
  };
}

/**
 * @param {Options} options
 * @returns {{ name: string, offset?: number }} The offset of a zone such as `+05:30`, in milliseconds.
 */
function zoneOf(options) {
  const given = options.get("timeZone")?.toString().toWellFormed();
  const [, sign, hours, minutes = "00"] = /^([+-])([01]\d|2[0-3])(?::?([0-5]\d))?$/.exec(given ?? "") ?? [];
  if (sign) {
    return { name: `${sign}${hours}:${minutes}`, offset: Number(`${sign}60000`) * (+hours * 60 + +minutes) };
  }
  const name = system.call("zoneNames", given, 0)?.[0];
  if (!name) throw options.unsupported(`the time zone "${given}"`, 'an IANA name, such as "Europe/Paris"');
  return { name };
}

export class DateTimeFormat {
  #shownLocale;
  #locale;
  #fields;
  #pattern;
  #zone;
  #isOwnZone;
  /** ICU4X lacks this cycle, which differs only at midnight. */
  #isTo24;

  /**
   * @param {unknown} [locales]
   * @param {Record<string, unknown>} [given]
   * @param {"date" | "time" | "all"} [method]
   */
  constructor(locales, given, method) {
    const options = new Options("Intl.DateTimeFormat", locales, given, KNOWN);
    const hour12 = options.get("hour12");
    const asked = options.choice("hourCycle", ["h11", "h12", "h23", "h24"]);
    const cycle = hour12 === undefined ? asked : hour12 ? "c12" : "h23";
    this.#isTo24 = cycle === "h24";
    this.#shownLocale = options.locale;
    this.#locale = options.localeWith({
      ca: options.get("calendar"),
      hc: this.#isTo24 ? "h23" : cycle,
      nu: options.get("numberingSystem"),
    });
    this.#zone = zoneOf(options);
    this.#isOwnZone = options.get("timeZone") === undefined;
    this.#fields = fieldsOf(options, method);
    const { dateStyle, timeStyle } = this.#fields;
    const pattern =
      dateStyle || timeStyle
        ? patternOfStyles(this.#locale, dateStyle, timeStyle)
        : patternOfFields(this.#locale, this.#fields);
    // As in Node, the narrow space before AM is a plain one.
    this.#pattern = pattern.replaceAll("\u202f", " ");
  }

  /** @returns {(value?: unknown) => string} */
  get format() {
    return (value) => joinParts(this.formatToParts(value));
  }

  /**
   * @param {unknown} value
   * @returns {Part[]}
   */
  formatToParts(value = Date.now()) {
    const time = new Date(Number(value)).getTime();
    if (Number.isNaN(time)) throw new RangeError("Invalid time value");
    const { name, offset = system.call("zoneOffset", this.#isOwnZone ? undefined : name, time) } = this.#zone;
    /** @type {Part[]} */
    const parts = icu("date", this.#locale, this.#pattern, time, offset, name);
    if (!this.#isTo24 && !this.#fields.fractionalSecondDigits && offset !== 0) return parts;
    return parts.flatMap((part) => this.#refined(part, new Date(time + offset)));
  }

  /**
   * @param {Part} part
   * @param {Date} wall
   * @returns {Part[]}
   */
  #refined(part, wall) {
    if (part.type === "hour" && this.#isTo24 && wall.getUTCHours() === 0) {
      return [{ ...part, value: new NumberFormat(this.#locale).format(24) }];
    }
    // Asked for a zone's name, Node has GMT alone.
    if (part.type === "timeZoneName" && !this.#fields.timeZoneName?.endsWith("Offset")) {
      return [{ ...part, value: part.value.replace(/\+0(0:00)?$/, "") }];
    }
    const places = this.#fields.fractionalSecondDigits;
    if (part.type !== "second" || !places) return [part];
    const digits = { minimumFractionDigits: places, maximumFractionDigits: places, roundingMode: "trunc" };
    const [, point, fraction] = new NumberFormat(this.#locale, digits).formatToParts(wall.getUTCMilliseconds() / 1000);
    return [part, { ...point, type: "literal" }, { ...fraction, type: "fractionalSecond" }];
  }

  resolvedOptions() {
    const hourCycle = HOUR_CYCLES[/[KhH]/.exec(lettersOf(this.#pattern))?.[0] ?? ""];
    return resolved({
      locale: this.#shownLocale,
      calendar: icu("calendar", this.#locale),
      numberingSystem: new NumberFormat(this.#locale).resolvedOptions().numberingSystem,
      timeZone: this.#zone.name,
      ...(hourCycle && { hourCycle: this.#isTo24 ? "h24" : hourCycle, hour12: hourCycle !== "h23" }),
      ...this.#fields,
    });
  }
}
