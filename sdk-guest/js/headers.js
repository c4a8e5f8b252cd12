// The web's `Headers`.

const NAME = /^[\w!#$%&'*+.^`|~-]+$/;

/** @param {unknown} name */
function key(name) {
  if (!NAME.test(`${name}`)) throw new TypeError(`"${name}" cannot be a header's name.`);
  return `${name}`.toLowerCase();
}

/** @typedef {import("@arg/sdk").Headers} Declared */

/** @implements {Declared} */
export class Headers {
  /** @type {Map<string, string[]>} */
  #values = new Map();

  /** @param {import("@arg/sdk").HeadersInit} [given] */
  constructor(given = {}) {
    const pairs = Symbol.iterator in given ? /** @type {Iterable<string[]>} */ (given) : Object.entries(given);
    for (const [name, value] of pairs) this.append(name, value);
  }

  /** @type {Declared["append"]} */
  append(name, value) {
    const text = `${value}`.trim().toWellFormed();
    if (/[\0\r\n]/.test(text)) throw new TypeError(`The header "${name}" must be one line.`);
    this.#values.set(key(name), [...(this.#values.get(key(name)) ?? []), text]);
  }

  /** @type {Declared["set"]} */
  set(name, value) {
    this.delete(name);
    this.append(name, value);
  }

  /** @type {Declared["delete"]} */
  delete(name) {
    this.#values.delete(key(name));
  }

  /** @type {Declared["get"]} */
  get(name) {
    return this.#values.get(key(name))?.join(", ") ?? null;
  }

  /** @type {Declared["has"]} */
  has(name) {
    return this.#values.has(key(name));
  }

  getSetCookie() {
    return [...(this.#values.get("set-cookie") ?? [])];
  }

  /** @returns {Generator<[string, string]>} */
  *entries() {
    for (const name of [...this.#values.keys()].sort()) {
      for (const value of name === "set-cookie" ? this.getSetCookie() : [this.get(name) ?? ""]) yield [name, value];
    }
  }

  *keys() {
    for (const [name] of this) yield name;
  }

  *values() {
    for (const [, value] of this) yield value;
  }

  /** @type {Declared["forEach"]} */
  forEach(visit) {
    for (const [name, value] of this) visit(value, name, this);
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  toJSON() {
    return Object.fromEntries(this);
  }
}
