import { system } from "turnbox:native";
import { Misuse, array, flag, object, options, optionalString, string } from "../../../../sdk-guest/js/arguments.js";
import { bytes } from "./input.js";
import { cellText, tabulate } from "./rows.js";
import { functions } from "./functions.js";

const MINUTE = 60_000;
const DAY = 24 * 60 * MINUTE;
const STYLE_KEYS = ["bold", "font", "format", "numFmt", "style"];

/** @param {any} value */
function cell(value) {
  if (typeof value === "string") return value.toWellFormed();
  // A spreadsheet keeps 15 digits of a number.
  if (typeof value === "bigint") return value > -1e15 && value < 1e15 ? Number(value) : String(value);
  if (typeof value !== "object" || value === null) return value ?? null;
  if (STYLE_KEYS.some((key) => key in value) && ("value" in value || "formula" in value)) {
    throw new Misuse("a cell has no style of its own; give its sheet `formats` or `boldHeader`");
  }
  if (typeof value.formula === "string") return { formula: value.formula };
  return value instanceof Date && !Number.isNaN(value.getTime()) ? value : cellText(value);
}

/**
 * A cell has no zone. `new Date("2026-05-01")` is midnight in UTC, so a column of those is of days.
 * Any other is shown in local time.
 *
 * @param {unknown[][]} rows
 */
function placeDates(rows) {
  /** @type {[row: unknown[], column: number, date: Date][]} */
  const dates = [];
  for (const row of rows) row.forEach((value, column) => value instanceof Date && dates.push([row, column, value]));
  const withTimes = new Set(dates.filter(([, , date]) => date.getTime() % DAY !== 0).map(([, column]) => column));
  for (const [row, column, date] of dates) {
    row[column] = { date: date.getTime() - (withTimes.has(column) ? date.getTimezoneOffset() * MINUTE : 0) };
  }
}

/**
 * @param {unknown} given By the names in the header.
 * @param {unknown[]} header
 */
function formatsOf(given, header) {
  const formats = new Map(Object.entries(object(given ?? {}, "formats")));
  const names = header.map(String);
  const unknown = formats.keys().find((name) => !names.includes(name));
  if (unknown !== undefined) throw new Misuse(`\`formats\` names \`${unknown}\`, which is not in the first row`);
  return names.map((name) => (formats.has(name) ? string(formats.get(name), "each format") : null));
}

/**
 * @param {unknown} given
 * @param {number} index
 */
function sheet(given, index) {
  const chosen = options(object(given, "each sheet"), "name", "rows", "columns", "formats", "boldHeader", "hidden");
  const { names, rows: body } = tabulate(chosen.rows, chosen.columns, cell);
  placeDates(body);
  const rows = names.length > 0 ? [names, ...body] : body;
  return {
    name: optionalString(chosen.name, "name") ?? `Sheet${index + 1}`,
    rows,
    formats: formatsOf(chosen.formats, rows[0] ?? []),
    has_bold_header: flag(chosen.boldHeader ?? names.length > 0, "boldHeader"),
    is_hidden: flag(chosen.hidden, "hidden"),
  };
}

/** @type {typeof import("@arg/sdk").xlsx} */
export const xlsx = functions("xlsx", {
  read: (file) => system.compute("office", "xlsx.read", bytes(file, "bytes")),
  write: (sheets) => system.compute("office", "xlsx.write", array(sheets, "sheets").map(sheet)),
});
