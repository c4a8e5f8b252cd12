import { url } from "turnbox:native";

/** @param {unknown} value */
export const wellFormed = (value) => String(value).toWellFormed();

/**
 * Ties parameters to a URL: they take its `search` now, and report each later change.
 *
 * @type {(params: URLSearchParams, search: string, onChange: (search: string) => void) => void}
 */
export let tie;

/** @param {string} search */
const parse = (search) => url.parseQuery(search.replace(/^\?/, ""));

export class URLSearchParams {
  /** @type {[string, string][]} */
  #pairs;
  /** @type {((search: string) => void) | undefined} */
  #onChange;

  static {
    tie = (params, search, onChange) => {
      params.#pairs = parse(search);
      params.#onChange = onChange;
    };
  }

  /** @param {any} init */
  constructor(init = "") {
    if (typeof init !== "object" || init === null) {
      this.#pairs = parse(wellFormed(init));
      return;
    }
    this.#pairs = Array.from(init[Symbol.iterator] ? init : Object.entries(init), (pair) => {
      const [name, value, ...extra] = pair;
      if (extra.length > 0 || pair.length < 2) throw new TypeError("Each query pair must be [name, value].");
      return [wellFormed(name), wellFormed(value)];
    });
  }

  /** @param {[string, string][]} pairs */
  #replace(pairs) {
    this.#pairs = pairs;
    this.#onChange?.(this.toString());
  }

  get size() {
    return this.#pairs.length;
  }

  /** @param {unknown} name */
  getAll(name) {
    const wanted = wellFormed(name);
    return this.#pairs.filter(([key]) => key === wanted).map(([, value]) => value);
  }

  /** @param {unknown} name */
  get(name) {
    return this.getAll(name)[0] ?? null;
  }

  /**
   * @param {unknown} name
   * @param {unknown} [value]
   */
  has(name, value) {
    return this.getAll(name).some((item) => value === undefined || item === wellFormed(value));
  }

  /**
   * @param {unknown} name
   * @param {unknown} value
   */
  append(name, value) {
    this.#pairs.push([wellFormed(name), wellFormed(value)]);
    this.#replace(this.#pairs);
  }

  /**
   * @param {unknown} name
   * @param {unknown} value
   */
  set(name, value) {
    const wanted = wellFormed(name);
    const first = this.#pairs.findIndex(([key]) => key === wanted);
    const others = this.#pairs.filter(([key]) => key !== wanted);
    this.#replace(others.toSpliced(first < 0 ? others.length : first, 0, [wanted, wellFormed(value)]));
  }

  /**
   * @param {unknown} name
   * @param {unknown} [value]
   */
  delete(name, value) {
    const wanted = wellFormed(name);
    this.#replace(
      this.#pairs.filter(([key, item]) => key !== wanted || (value !== undefined && item !== wellFormed(value))),
    );
  }

  sort() {
    this.#replace(this.#pairs.toSorted(([a], [b]) => Number(a > b) - Number(a < b)));
  }

  /**
   * @param {(value: string, name: string, params: URLSearchParams) => void} callback
   * @param {unknown} [thisArg]
   */
  forEach(callback, thisArg) {
    for (const [name, value] of this) callback.call(thisArg, value, name, this);
  }

  *entries() {
    for (let index = 0; index < this.#pairs.length; index++) yield [...this.#pairs[index]];
  }

  keys() {
    return this.entries().map(([name]) => name);
  }

  values() {
    return this.entries().map(([, value]) => value);
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  toString() {
    return this.#pairs.map((pair) => pair.map((part) => url.escapeQuery(part)).join("=")).join("&");
  }
}
