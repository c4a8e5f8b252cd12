// QuickJS makes a date of nearly any text. This keeps its reading only if every number has a place in it.

const ISO_DAY = /^(?:\d{4}|[+-]\d{6})(?:-\d\d){0,2}$/;
const REMARK = /\(.*\)/;
/** Its group is the offset from UTC. */
const CLOCK = /T?\d+:[\d:]+(?:[.,]\d+)?(?:\s*[AP]M)?\s*(Z\b|(?:GMT|UTC?)?\s*[+-][\d:]+)?/i;
const ZONE = /\b(?:GMT|UTC?|Z|[ECMP][SD]T|[WCE]ES?T)\b|(?<=\d)Z\b/i;

/**
 * @param {string} day A date with no time of day.
 * @param {Date} date What was made of it.
 */
function isFaithful(day, date) {
  const fields = [date.getUTCMonth() + 1, date.getUTCDate()];
  const numbers = (day.match(/\d+/g) ?? []).map(Number);
  for (const field of /[a-z]/i.test(day) && numbers.length < 3 ? fields.slice(1) : fields) {
    if (numbers.includes(field)) numbers.splice(numbers.indexOf(field), 1);
  }
  const year = Math.abs(date.getUTCFullYear());
  return numbers.length <= 1 && numbers.every((number) => number === year || number === year % 100);
}

/**
 * @param {string} text
 * @param {DateConstructor} Utc Reads a time with no zone as UTC.
 * @param {(wall: number) => number} fromWallClock
 */
export function parseDate(text, Utc, fromWallClock) {
  const time = Utc.parse(text);
  if (Number.isNaN(time)) return time;
  // Most text is ISO 8601, on a day that every month has.
  const isPlain = text[4] === "-" && text[7] === "-" && text.slice(8, 10) <= "28";
  if (isPlain && (text.length === 10 || (text[10] === "T" && text.endsWith("Z")))) return time;

  // QuickJS reads no further than that.
  const bare = text.slice(0, 127).replace(REMARK, " ");
  const day = bare.replace(CLOCK, " ").replace(ZONE, " ").trim();
  if (!isFaithful(day, new Utc(day))) return NaN;
  const hasZone = CLOCK.exec(bare)?.[1] !== undefined || ZONE.test(bare) || ISO_DAY.test(text);
  return hasZone ? time : fromWallClock(time);
}
