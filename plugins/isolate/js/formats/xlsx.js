import { system } from "turnbox:native";
import { array, object, options, optionalString } from "../../../../sdk-guest/js/arguments.js";
import { bytes } from "./input.js";
import { cellText, tabulate } from "./rows.js";
import { functions } from "./functions.js";

const MINUTE = 60_000;
const DAY = 24 * 60 * MINUTE;

/** @param {any} value */
function cell(value) {
  if (typeof value === "string") return value.toWellFormed();
  // A spreadsheet keeps 15 digits of a number.
  if (typeof value === "bigint") return value > -1e15 && value < 1e15 ? Number(value) : String(value);
  if (typeof value !== "object" || value === null) return value ?? null;
  if (typeof value.formula === "string") return { formula: value.formula };
  if (!(value instanceof Date) || Number.isNaN(value.getTime())) return cellText(value);
  // A cell has no zone. `new Date("2026-05-01")` is midnight in UTC, and any other is shown in local time.
  const time = value.getTime();
  return { date: time % DAY === 0 ? time : time - value.getTimezoneOffset() * MINUTE };
}

/**
 * @param {unknown} given
 * @param {number} index
 */
function sheet(given, index) {
  const { name, rows: all, columns } = options(object(given, "each sheet"), "name", "rows", "columns", "hidden");
  const { names, rows } = tabulate(all, columns, cell);
  return {
    name: optionalString(name, "name") ?? `Sheet${index + 1}`,
    rows: names.length > 0 ? [names, ...rows] : rows,
  };
}

/** @type {typeof import("@arg/sdk").xlsx} */
export const xlsx = functions("xlsx", {
  read: (file) => system.compute("office", "xlsx.read", bytes(file, "bytes")),
  write: (sheets) => system.compute("office", "xlsx.write", array(sheets, "sheets").map(sheet)),
});
