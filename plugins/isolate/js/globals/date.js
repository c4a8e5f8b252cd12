// `Date` in the turn's time zone. QuickJS's own is always in UTC, so here it does the arithmetic of
// the wall clock.

import { system } from "turnbox:native";
import { parseDate } from "./parse-date.js";

const Utc = /** @type {any} */ (globalThis.Date);
const { getTime, setTime } = Utc.prototype;
const DAY = 86_400_000;
const scratch = new Utc(0);

/** @param {number} time */
const offsetAt = (time) => system.call("zoneOffset", undefined, time);

/**
 * A Date whose UTC fields are the local ones of `time`. It is good until the next call.
 *
 * @param {number} time
 */
function wallClock(time) {
  setTime.call(scratch, time + offsetAt(time));
  return scratch;
}

/**
 * When the clocks show `wall`. A time that they skip or repeat has the offset from before the change.
 *
 * @param {number} wall
 */
function fromWallClock(wall) {
  const before = offsetAt(wall - DAY);
  if (offsetAt(wall - before) === before) return wall - before;
  const after = offsetAt(wall + DAY);
  return wall - (offsetAt(wall - after) === after ? after : before);
}

/** @param {unknown} text */
const parse = (text) => parseDate(`${text}`, Utc, fromWallClock);

/**
 * The argument of `new Date(value)`, with text parsed.
 *
 * @param {any} value
 */
function timeOf(value) {
  if (typeof value === "string") return parse(value);
  if (typeof value !== "object" || value === null || value instanceof Utc) return value;
  const isText = typeof value.valueOf?.() !== "number" && !value[Symbol.toPrimitive];
  return isText ? parse(value) : value;
}

/** @param {unknown[]} args */
export function Date(...args) {
  if (new.target === undefined) return String(new Utc());
  if (args.length > 0) args = [args.length === 1 ? timeOf(args[0]) : fromWallClock(Utc.UTC(...args))];
  return Reflect.construct(Utc, args, new.target);
}

/**
 * @param {object} owner
 * @param {Record<string, unknown>} members
 */
function define(owner, members) {
  for (const [name, value] of Object.entries(members)) {
    Object.defineProperty(owner, name, { value, writable: true, configurable: true });
  }
}

Object.defineProperties(Date, { length: { value: 7 }, prototype: { value: Utc.prototype, writable: false } });
define(Date, { now: Utc.now, UTC: Utc.UTC, parse });

for (const field of ["FullYear", "Year", "Month", "Date", "Day", "Hours", "Minutes", "Seconds"]) {
  const { [`get${field}`]: get, [`set${field}`]: set } = Utc.prototype;
  define(Utc.prototype, {
    [`get${field}`]() {
      return get.call(wallClock(getTime.call(this)));
    },
    ...(set && {
      /** @param {unknown[]} args */
      [`set${field}`](...args) {
        const time = getTime.call(this);
        return setTime.call(this, fromWallClock(set.apply(new Utc(time + offsetAt(time)), args)));
      },
    }),
  });
}

for (const name of ["toString", "toDateString", "toTimeString"]) {
  const write = Utc.prototype[name];
  define(Utc.prototype, {
    [name]() {
      const time = getTime.call(this);
      const offset = offsetAt(time);
      const digits = new Utc(Math.abs(offset)).toISOString().slice(11, 16).replace(":", "");
      return write.call(wallClock(time)).replace("+0000", `${offset < 0 ? "-" : "+"}${digits}`);
    },
  });
}

define(Utc.prototype, {
  constructor: Date,
  getTimezoneOffset() {
    const time = getTime.call(this);
    return Number.isNaN(time) ? NaN : (0 - offsetAt(time)) / 60_000;
  },
});
