// Between JavaScript's values and the protocol's JSON, with nothing lost on the way.

import { TurnboxError } from "./types.ts";

const { rawJSON } = JSON as unknown as { rawJSON(text: string): unknown };

function replace(this: Record<string, unknown>, key: string, value: unknown): unknown {
  if (typeof value === "string") return value.toWellFormed();
  if (typeof value === "bigint") return rawJSON(String(value));
  if (typeof value === "number" && !Number.isFinite(value)) {
    throw new TurnboxError("bad_request", `A value is not JSON: \`${key}\` is ${value}. Give null or text for it.`);
  }
  // `value` is what a Buffer's `toJSON` has made of it.
  const own = this[key];
  if (own instanceof Uint8Array) return Buffer.from(own).toString("base64");
  if (value instanceof Map) return Object.fromEntries(value);
  return value instanceof Set ? [...value] : value;
}

function revive(_: string, value: unknown, context?: { source: string }): unknown {
  const isRounded = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return isRounded && !/[.e]/i.test(context!.source) ? BigInt(context!.source) : value;
}

export const stringify = (value: unknown): string => JSON.stringify(value, replace);

/** An integer that a number cannot hold is a BigInt. */
export const parse = (text: string): any => JSON.parse(text, /[:,[]\s*-?\d{16}/.test(text) ? revive : undefined);
