import { inspect } from "./inspect.js";

/** @param {unknown} value */
const isObject = (value) => typeof value === "object" && value !== null;

/** @param {unknown} value */
const cell = (value) => inspect(value, 0).replace(/\n\s*/g, " ");

/** @param {string} text */
const width = (text) => Array.from(text).length;

/**
 * Draws `console.table`'s grid.
 *
 * @param {object} data
 * @param {string[]} [only] The columns to show.
 */
export function table(data, only) {
  /** @type {[unknown, any][]} */
  const entries = data instanceof Map ? [...data] : Object.entries(data instanceof Set ? [...data] : data);
  const columns = only ?? [...new Set(entries.flatMap(([, row]) => (isObject(row) ? Object.keys(row) : [])))];
  const hasValues = entries.some(([, row]) => !isObject(row));

  const heading = ["(index)", ...columns.map(String), ...(hasValues ? ["Values"] : [])];
  const rows = entries.map(([index, row]) => [
    String(index),
    ...columns.map((column) => (isObject(row) && Object.hasOwn(row, column) ? cell(Reflect.get(row, column)) : "")),
    ...(hasValues ? [isObject(row) ? "" : cell(row)] : []),
  ]);
  const widths = heading.map((title, at) => rows.reduce((most, row) => Math.max(most, width(row[at])), width(title)));

  /** @param {string[]} texts */
  const line = (texts) => `│ ${texts.map((text, at) => text + " ".repeat(widths[at] - width(text))).join(" │ ")} │`;
  /** @param {string} corners */
  const rule = ([left, middle, right]) => left + widths.map((size) => "─".repeat(size + 2)).join(middle) + right;
  return [rule("┌┬┐"), line(heading), rule("├┼┤"), ...rows.map(line), rule("└┴┘")].join("\n");
}
