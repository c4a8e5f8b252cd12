// Reads the locale and options of an Intl constructor. What is not supported throws, since
// ignoring it would give text that looks right and is not.

export const LOCALE = "en-US";

/** @param {unknown} tag `default` and `und` are common ways to ask for no locale in particular. */
const isSupported = (tag) => /^(en|en-us|default|und)$/i.test(String(tag));

/** @param {unknown} locales */
export const supportedLocalesOf = (locales) => [locales ?? []].flat().filter(isSupported);

export class Options {
  #owner;
  #given;

  /**
   * @param {string} owner
   * @param {unknown} locales
   * @param {Record<string, unknown> | undefined} given
   * @param {string[]} known
   */
  constructor(owner, locales, given, known) {
    this.#owner = owner;
    this.#given = given ?? {};
    const [locale = LOCALE] = [locales ?? []].flat();
    if (!isSupported(locale)) throw this.unsupported(`the locale "${locale}"`, `"${LOCALE}"`);
    for (const [name, value] of Object.entries(this.#given)) {
      if (value !== undefined && name !== "localeMatcher" && !known.includes(name)) {
        throw this.unsupported(`the option \`${name}\``, known.join(", "));
      }
    }
    this.choice("numberingSystem", ["latn"]);
  }

  /**
   * @param {string} what
   * @param {string} instead
   */
  unsupported(what, instead) {
    return new RangeError(`${this.#owner} does not support ${what} here. It supports ${instead}.`);
  }

  /** @param {string} name */
  get(name) {
    return this.#given[name];
  }

  /**
   * @template {string} T
   * @param {string} name
   * @param {readonly T[]} values
   */
  choice(name, values) {
    const value = this.get(name);
    const chosen = values.find((candidate) => candidate === String(value));
    if (value !== undefined && chosen === undefined) throw this.unsupported(`${name}: "${value}"`, values.join(", "));
    return chosen;
  }

  /**
   * @param {string} name
   * @param {number} least
   * @param {number} most
   */
  integer(name, least, most) {
    if (this.get(name) === undefined) return undefined;
    const value = Number(this.get(name));
    if (!(value >= least && value <= most)) throw new RangeError(`${name} must be from ${least} to ${most}.`);
    return Math.floor(value);
  }
}

/** @typedef {{ type: string, value: string }} Part */

/**
 * @param {string} type
 * @param {string} value
 * @returns {Part}
 */
export const part = (type, value) => ({ type, value });

/** @param {Part[]} parts */
export const joinParts = (parts) => parts.map(({ value }) => value).join("");

/** @param {Record<string, unknown>} settings */
export const resolved = (settings) =>
  Object.fromEntries(Object.entries({ locale: LOCALE, ...settings }).filter(([, value]) => value !== undefined));
