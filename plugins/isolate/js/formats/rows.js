// Rows as scripts have them, which are arrays or objects, in columns.

import { Misuse, array, strings, wrongType } from "../../../../sdk-guest/js/arguments.js";
import { json } from "../../../../sdk-guest/js/json.js";

/**
 * Gives the columns' names, if there are any, and each row as an array.
 *
 * @template Cell
 * @param {unknown} given
 * @param {unknown} columns By default, every key of any row.
 * @param {(value: any) => Cell} cell
 * @returns {{ names: string[], rows: Cell[][] }}
 */
export function tabulate(given, columns, cell) {
  /** @type {any[]} */
  const rows = given instanceof Iterator ? Array.from(given) : array(given, "rows");
  const keys = new Set();
  for (const row of rows) {
    if (Array.isArray(row)) continue;
    const isObject = typeof row === "object" && row !== null && !(row instanceof Promise || row instanceof Map);
    if (!isObject) throw wrongType("each row", "an array or a plain object", row);
    for (const key in row) keys.add(key);
  }
  // JavaScript puts keys such as 2024 first, and a table has its years after its names.
  const { true: numbered = [], false: named = [] } = Object.groupBy(keys, (key) => `${/^(0|[1-9]\d*)$/.test(key)}`);
  const names = strings(columns ?? [...named, ...numbered], "columns");
  const unknown = keys.size > 0 ? names.find((name) => !keys.has(name)) : undefined;
  if (unknown !== undefined) throw new Misuse(`no row has \`${unknown}\` (keys: ${[...keys].join(", ")})`);
  /** @param {any} row */
  const cells = (row) =>
    Array.isArray(row) ? Array.from(row, (value) => cell(value)) : names.map((name) => cell(row[name]));
  return { names, rows: rows.map(cells) };
}

/**
 * What is no number, text or flag, as text: a Date in ISO 8601, and anything else as JSON.
 *
 * @param {unknown} value
 */
export function cellText(value) {
  if (value instanceof Date && Number.isNaN(value.getTime())) throw new Misuse("a cell is an invalid Date");
  return value instanceof Date ? value.toISOString() : json(value, "a cell");
}
