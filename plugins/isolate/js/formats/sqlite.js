import { system } from "turnbox:native";
import { Misuse, object, options, string } from "../../../../sdk-guest/js/arguments.js";
import { logOf } from "../../../../sdk-guest/js/database-log.js";
import { bytes, newId } from "./input.js";
import { cellText, tabulate } from "./rows.js";
import { functions } from "./functions.js";

/** @param {any} given */
function value(given) {
  if (typeof given === "string") return given.toWellFormed();
  if (typeof given === "bigint" && BigInt.asIntN(64, given) !== given) throw new Misuse(`${given} is over 64 bits`);
  return typeof given !== "object" || given === null || given instanceof Uint8Array ? given : cellText(given);
}

/** @param {unknown[]} given One array, one object, or the values themselves. */
function parameters(given) {
  const [first] = given;
  if (given.length === 1 && Object.getPrototypeOf(first ?? 0) === Object.prototype) {
    return Object.fromEntries(Object.entries(Object(first)).map(([name, item]) => [name, value(item)]));
  }
  return (given.length === 1 && (Array.isArray(first) || first === undefined) ? (first ?? []) : given).map(value);
}

const call = system.compute.bind(null, "sqlite");

/**
 * @param {number} id
 * @returns {import("@arg/sdk").Database}
 */
const database = (id) =>
  functions("sqlite", {
    query: (sql, ...given) => call("sqlite.query", [id, Date.now()], string(sql, "sql"), parameters(given)),
    run: (sql, ...given) => call("sqlite.run", [id, Date.now()], string(sql, "sql"), parameters(given)),
    insert(table, all, given) {
      const types = object(options(given, "types").types ?? {}, "types");
      const { names, rows } = tabulate(all, undefined, value);
      if (rows.length === 0) return 0;
      if (names.length === 0 || rows.some((row) => row.length !== names.length)) {
        throw new Misuse("each row must be an object, whose keys are the columns");
      }
      return call("sqlite.insert", [id, Date.now()], string(table, "table"), names, rows.flat(), types);
    },
    export: () => call("sqlite.export", [id, Date.now()]),
    close: () => void call("sqlite.close", id),
  });

/** @type {typeof import("@arg/sdk").sqlite} */
export const sqlite = functions("sqlite", {
  open(file) {
    const [id, seed] = [newId(), Math.floor(Math.random() * Number.MAX_SAFE_INTEGER)];
    call("sqlite.open", id, bytes(file ?? new Uint8Array(), "bytes"), logOf(file), seed);
    return database(id);
  },
});
