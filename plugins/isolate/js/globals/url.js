import { url } from "turnbox:native";
import { URLSearchParams, tie, wellFormed } from "./search-params.js";

const SETTABLE = ["protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "hash"];

/**
 * @param {unknown} input
 * @param {unknown} [base]
 */
const tryParse = (input, base) => url.parse(wellFormed(input), base === undefined ? base : wellFormed(base));

/**
 * @param {unknown} input
 * @param {unknown} [base]
 */
function parse(input, base) {
  const parts = tryParse(input, base);
  if (parts) return parts;
  throw Object.assign(new TypeError(`Invalid URL: ${wellFormed(input).slice(0, 200)}`), { code: "ERR_INVALID_URL" });
}

export class URL {
  #parts;
  /** @type {URLSearchParams | undefined} */
  #params;

  static {
    for (const name of SETTABLE) {
      Object.defineProperty(this.prototype, name, {
        /** @this {URL} */
        get() {
          return this.#parts[name];
        },
        /**
         * @this {URL}
         * @param {unknown} value
         */
        set(value) {
          this.#set(name, wellFormed(value));
          this.#tieParams();
        },
        configurable: true,
      });
    }
  }

  /**
   * @param {unknown} input
   * @param {unknown} [base]
   */
  constructor(input, base) {
    this.#parts = parse(input, base);
  }

  /**
   * @param {unknown} input
   * @param {unknown} [base]
   */
  static canParse(input, base) {
    return tryParse(input, base) !== undefined;
  }

  /**
   * @param {unknown} input
   * @param {unknown} [base]
   */
  static parse(input, base) {
    return URL.canParse(input, base) ? new URL(input, base) : null;
  }

  /**
   * @param {string} name
   * @param {string} value
   */
  #set(name, value) {
    this.#parts = url.set(this.href, name, value) ?? this.#parts;
  }

  #tieParams() {
    if (this.#params) tie(this.#params, this.#parts.search, (search) => this.#set("search", search));
  }

  get href() {
    return this.#parts.href;
  }

  set href(value) {
    this.#parts = parse(value);
    this.#tieParams();
  }

  get origin() {
    return this.#parts.origin;
  }

  get searchParams() {
    if (!this.#params) {
      this.#params = new URLSearchParams();
      this.#tieParams();
    }
    return this.#params;
  }

  toString() {
    return this.href;
  }

  toJSON() {
    return this.href;
  }
}
