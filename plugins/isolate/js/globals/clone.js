import { bytesOf } from "./bytes.js";

const ERRORS = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
const UNCLONEABLE = [Promise, WeakMap, WeakSet, WeakRef];

/**
 * A copy of `value` that still lacks whatever could lead back to it.
 *
 * @param {any} value
 * @param {(value: unknown) => any} clone
 */
function shell(value, clone) {
  if (Array.isArray(value)) return new Array(value.length);
  if (Object.getPrototypeOf(value) === Object.prototype) return {};
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  if (value instanceof Date) return new Date(value.getTime());
  if (value instanceof RegExp) return new RegExp(value.source, value.flags);
  if (value instanceof ArrayBuffer) return bytesOf(value).slice().buffer;
  if (value instanceof DataView) return new DataView(clone(value.buffer), value.byteOffset, value.byteLength);
  if (ArrayBuffer.isView(value)) {
    const Type = Reflect.get(globalThis, Reflect.get(value, Symbol.toStringTag));
    return new Type(clone(value.buffer), value.byteOffset, Reflect.get(value, "length"));
  }
  if (value instanceof Error) {
    const Type = ERRORS.find(({ name }) => name === value.name) ?? Error;
    return Object.defineProperty(new Type(value.message), "stack", { value: value.stack, writable: true });
  }
  return [Number, String, Boolean, BigInt].some((type) => value instanceof type) ? Object(value.valueOf()) : {};
}

/**
 * @template T
 * @param {T} root
 * @param {{ transfer?: ArrayBuffer[] }} [options]
 * @returns {T}
 */
export function structuredClone(root, options) {
  const copies = new Map();

  /** @param {any} value */
  function clone(value) {
    const isObject = typeof value === "object" && value !== null;
    if (isObject ? UNCLONEABLE.some((type) => value instanceof type) : ["function", "symbol"].includes(typeof value)) {
      throw new DOMException(`${String(value).slice(0, 80)} could not be cloned.`, "DataCloneError");
    }
    if (!isObject) return value;
    if (copies.has(value)) return copies.get(value);

    const copy = shell(value, clone);
    copies.set(value, copy);
    /** @type {(key: string, enumerable: boolean) => void} */
    const copyProperty = (key, enumerable) => {
      Object.defineProperty(copy, key, { value: clone(value[key]), enumerable, writable: true, configurable: true });
    };
    if (copy instanceof Map) for (const [key, item] of value) copy.set(clone(key), clone(item));
    else if (copy instanceof Set) for (const item of value) copy.add(clone(item));
    else if (copy instanceof Error && "cause" in value) copyProperty("cause", false);
    else if (Array.isArray(copy) || Object.getPrototypeOf(copy) === Object.prototype) {
      for (const key of Object.keys(value)) copyProperty(key, true);
    }
    return copy;
  }

  const copy = clone(root);
  for (const buffer of options?.transfer ?? []) buffer.transfer();
  return copy;
}
