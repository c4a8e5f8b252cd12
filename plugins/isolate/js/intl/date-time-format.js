import { system } from "turnbox:native";
import { Options, joinParts, part, resolved } from "./options.js";
import { zoneName } from "./zone-names.js";

/** @import { Part } from "./options.js" */
/** @typedef {Record<string, string | undefined>} Fields */

const MONTHS = "January February March April May June July August September October November December".split(" ");
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");

const NUMERIC = ["numeric", "2-digit"];
const NAMED = ["long", "short", "narrow"];

const DATE_FIELDS = { weekday: NAMED, year: NUMERIC, month: [...NUMERIC, ...NAMED], day: NUMERIC };
const TIME_FIELDS = { hour: NUMERIC, minute: NUMERIC, second: NUMERIC, fractionalSecondDigits: ["1", "2", "3"] };
const FIELDS = { ...DATE_FIELDS, ...TIME_FIELDS, timeZoneName: ["short", "long"] };

const KNOWN = [
  ...Object.keys(FIELDS),
  ...["dateStyle", "timeStyle", "hour12", "hourCycle", "timeZone", "calendar", "numberingSystem"],
];

/** @type {Record<string, Fields>} */
const DATE_STYLES = {
  full: { weekday: "long", year: "numeric", month: "long", day: "numeric" },
  long: { year: "numeric", month: "long", day: "numeric" },
  medium: { year: "numeric", month: "short", day: "numeric" },
  short: { year: "2-digit", month: "numeric", day: "numeric" },
};

/** @type {Record<string, Fields>} */
const TIME_STYLES = {
  full: { hour: "numeric", minute: "2-digit", second: "2-digit", timeZoneName: "long" },
  long: { hour: "numeric", minute: "2-digit", second: "2-digit", timeZoneName: "short" },
  medium: { hour: "numeric", minute: "2-digit", second: "2-digit" },
  short: { hour: "numeric", minute: "2-digit" },
};

/**
 * For each set of fields, en-US's pattern with the month in digits, and with its name if that
 * differs. Other sets have no customary form, and are refused.
 *
 * @type {Record<string, string[] | undefined>}
 */
const PATTERNS = {
  "": [""],
  weekday: ["weekday"],
  year: ["year"],
  month: ["month"],
  day: ["day"],
  "weekday day": ["day weekday"],
  "year month": ["month/year", "month year"],
  "month day": ["month/day", "month day"],
  "weekday month day": ["weekday, month/day", "weekday, month day"],
  "year month day": ["month/day/year", "month day, year"],
  "weekday year month day": ["weekday, month/day/year", "weekday, month day, year"],
  hour: ["hour"],
  minute: ["minute"],
  second: ["second"],
  "hour minute": ["hour:minute"],
  "minute second": ["minute:second"],
  "hour minute second": ["hour:minute:second"],
  "second fractionalSecondDigits": ["second.fractionalSecond"],
  "minute second fractionalSecondDigits": ["minute:second.fractionalSecond"],
  "hour minute second fractionalSecondDigits": ["hour:minute:second.fractionalSecond"],
};

/**
 * @param {Fields} fields
 * @param {object} group
 */
const chosen = (fields, group) => Object.keys(group).filter((name) => fields[name] !== undefined);

/**
 * @param {Options} options
 * @param {"date" | "time" | "all" | undefined} method Which of Date's methods asks, if any does.
 * @returns {Fields}
 */
function fieldsOf(options, method) {
  const fields = Object.fromEntries(
    Object.entries(FIELDS).map(([name, values]) => [name, options.choice(name, values)]),
  );
  const dateStyle = options.choice("dateStyle", Object.keys(DATE_STYLES));
  const timeStyle = options.choice("timeStyle", Object.keys(TIME_STYLES));
  if (dateStyle || timeStyle) {
    if (chosen(fields, FIELDS).length > 0 || (dateStyle && method === "time") || (timeStyle && method === "date")) {
      throw new TypeError("dateStyle and timeStyle cannot be combined with single fields, or used for the other half.");
    }
    return { ...(dateStyle && DATE_STYLES[dateStyle]), ...(timeStyle && TIME_STYLES[timeStyle]) };
  }
  const hasDate = chosen(fields, DATE_FIELDS).length > 0;
  const hasTime = chosen(fields, TIME_FIELDS).length > 0;
  if (method === "date" ? hasDate : method === "time" ? hasTime : hasDate || hasTime) return fields;
  return {
    ...fields,
    ...(method !== "time" && { year: "numeric", month: "numeric", day: "numeric" }),
    ...((method === "time" || method === "all") && TIME_STYLES.medium),
  };
}

/**
 * @param {Options} options
 * @param {Fields} fields
 * @param {boolean} hasDayPeriod
 */
function patternOf(options, fields, hasDayPeriod) {
  const [date, clock] = [DATE_FIELDS, TIME_FIELDS].map((group) => {
    const names = chosen(fields, group);
    const forms = PATTERNS[names.join(" ")];
    if (!forms) throw options.unsupported(`showing only ${names.join(" and ")}`, "fields that are next to each other");
    return NAMED.includes(fields.month ?? "") ? forms[forms.length - 1] : forms[0];
  });
  const time = [clock, fields.hour && hasDayPeriod && "dayPeriod", fields.timeZoneName && "timeZoneName"];
  const between = fields.month === "long" ? " at " : date === "weekday" && fields.hour ? " " : ", ";
  return [date, time.filter(Boolean).join(" ")].filter(Boolean).join(between);
}

/**
 * @param {string} name
 * @param {string} form
 */
const named = (name, form) => name.slice(0, form === "long" ? undefined : form === "short" ? 3 : 1);

/**
 * @param {number} value
 * @param {unknown} isTwoDigits
 */
const digits = (value, isTwoDigits) => (isTwoDigits ? String(value % 100).padStart(2, "0") : String(value));

/** @type {Record<string, (date: Date, fields: Fields, hourCycle: string) => string>} */
const WRITERS = {
  weekday: (date, { weekday = "" }) => named(WEEKDAYS[date.getUTCDay()], weekday),
  // There is no year 0: the year before 1 is 1 BC.
  year: (date, { year }) => digits(Math.max(date.getUTCFullYear(), 1 - date.getUTCFullYear()), year === "2-digit"),
  month: (date, { month = "" }) =>
    NAMED.includes(month)
      ? named(MONTHS[date.getUTCMonth()], month)
      : digits(date.getUTCMonth() + 1, month === "2-digit"),
  day: (date, { day }) => digits(date.getUTCDate(), day === "2-digit"),
  hour(date, { hour }, hourCycle) {
    const hours = date.getUTCHours();
    const shown = { h11: hours % 12, h12: hours % 12 || 12, h24: hours || 24 }[hourCycle] ?? hours;
    return digits(shown, hour === "2-digit" || hourCycle.startsWith("h2"));
  },
  minute: (date, { hour, second }) => digits(date.getUTCMinutes(), hour ?? second),
  second: (date, { minute }) => digits(date.getUTCSeconds(), minute),
  fractionalSecond: (date, { fractionalSecondDigits }) =>
    String(date.getUTCMilliseconds()).padStart(3, "0").slice(0, Number(fractionalSecondDigits)),
  dayPeriod: (date) => (date.getUTCHours() < 12 ? "AM" : "PM"),
};

const FIELD_NAME = new RegExp(`\\b(${Object.keys(WRITERS).join("|")}|timeZoneName)\\b`);

export class DateTimeFormat {
  #fields;
  #hourCycle;
  #pattern;
  /** Undefined for the turn's own. */
  #zone;

  /**
   * @param {unknown} [locales]
   * @param {Record<string, unknown>} [given]
   * @param {"date" | "time" | "all"} [method]
   */
  constructor(locales, given, method) {
    const options = new Options("Intl.DateTimeFormat", locales, given, KNOWN);
    options.choice("calendar", ["gregory"]);
    this.#zone = options.get("timeZone")?.toString();
    if (this.#zone !== undefined && !system.call("zoneNames", this.#zone, 0)) {
      throw options.unsupported(`the time zone "${this.#zone}"`, 'an IANA name, such as "Europe/Paris"');
    }

    const hour12 = options.get("hour12");
    const hourCycle = options.choice("hourCycle", ["h11", "h12", "h23", "h24"]) ?? "h12";
    this.#hourCycle = hour12 === undefined ? hourCycle : hour12 ? "h12" : "h23";
    this.#fields = fieldsOf(options, method);
    this.#pattern = patternOf(options, this.#fields, this.#hourCycle.startsWith("h1")).split(FIELD_NAME);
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
    const wall = new Date(time + system.call("zoneOffset", this.#zone, time));
    /** @param {string} field */
    const write = (field) =>
      WRITERS[field]?.(wall, this.#fields, this.#hourCycle) ??
      zoneName(this.#zone, time, this.#fields.timeZoneName === "long");
    const parts = this.#pattern.map((piece, index) => (index % 2 ? part(piece, write(piece)) : part("literal", piece)));
    return parts.filter((piece) => piece.value !== "");
  }

  resolvedOptions() {
    const clock = this.#fields.hour && { hourCycle: this.#hourCycle, hour12: this.#hourCycle.startsWith("h1") };
    const timeZone = system.call("zoneNames", this.#zone, 0)?.[0];
    return resolved({ calendar: "gregory", numberingSystem: "latn", timeZone, ...clock, ...this.#fields });
  }
}
