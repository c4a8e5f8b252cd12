import { system } from "turnbox:native";
import { flag, optionalString, options } from "../../../../sdk-guest/js/arguments.js";
import { newId, optionalCount, textOrBytes } from "./input.js";
import { cellText, tabulate } from "./rows.js";
import { functions } from "./functions.js";

/** Small enough that a piece's rows stay in the processor's cache. */
const PIECE = 1 << 15;

/**
 * @param {Iterable<unknown>} chunks
 * @returns {Generator<string | Uint8Array>}
 */
function* pieces(chunks) {
  for (const chunk of chunks) {
    const whole = textOrBytes(chunk, "each chunk");
    for (let start = 0, end = PIECE; start < whole.length; start = end, end += PIECE) {
      if (typeof whole !== "string") yield whole.subarray(start, end);
      else {
        // A character of two units stays in one piece.
        if (Number(whole.codePointAt(end - 1)) > 0xffff) end++;
        yield whole.slice(start, end);
      }
    }
  }
}

/** @param {unknown} value */
function text(value) {
  if (typeof value === "string") return value.toWellFormed();
  return value == null ? "" : typeof value === "object" ? cellText(value) : String(value);
}

const call = system.compute.bind(null, "formats");

/**
 * @param {Iterable<unknown>} chunks
 * @param {object} settings
 * @returns {Generator<any[]>}
 */
function* batches(chunks, settings) {
  const id = newId();
  call("csv.open", id, settings);
  try {
    for (const piece of pieces(chunks)) yield call("csv.parse", id, piece);
    yield call("csv.parse", id, null);
  } finally {
    call("csv.close", id);
  }
}

/**
 * @param {any} source
 * @param {unknown} given
 */
function read(source, given) {
  const { delimiter, header, skipRows, encoding } = options(given, "delimiter", "header", "skipRows", "encoding");
  const isChunks = typeof source === "object" && source?.[Symbol.iterator] && !ArrayBuffer.isView(source);
  const chunks = isChunks && !Array.isArray(source) ? source : [textOrBytes(source, "source")];
  return batches(chunks, {
    delimiter: optionalString(delimiter, "delimiter"),
    header: header ?? true,
    skipRows: optionalCount(skipRows, "skipRows"),
    encoding: typeof source === "string" ? undefined : optionalString(encoding, "encoding"),
  });
}

/** @type {typeof import("@arg/sdk").csv} */
export const csv = functions("csv", {
  parse: (/** @type {unknown} */ source, /** @type {unknown} */ given) => [...read(source, given)].flat(),
  rows: (/** @type {unknown} */ source, /** @type {unknown} */ given) => read(source, given).flatMap((rows) => rows),
  stringify(all, given) {
    const { delimiter, columns, header, formulas } = options(given, "delimiter", "columns", "header", "formulas");
    const { names, rows } = tabulate(all, columns, text);
    if (names.length > 0 && flag(header ?? true, "header")) rows.unshift(names);
    return call("csv.stringify", rows, optionalString(delimiter, "delimiter") ?? ",", flag(formulas, "formulas"));
  },
});
