// Reads the locale and options of an Intl constructor. What is not supported throws, since
// ignoring it would give text that looks right and is not.

import { collation, system } from "turnbox:native";

/** @typedef {Record<string, unknown>} Given */
/** @typedef {{ type: string, value: string }} Part */

/**
 * Calls ICU4X, which is compiled the first time that a script needs it.
 *
 * @param {string} name
 * @param {unknown[]} given
 */
export function icu(name, ...given) {
  try {
    return system.compute("intl", `intl.${name}`, ...given);
  } catch (error) {
    throw new RangeError(/** @type {Error} */ (error).message, { cause: error });
  }
}

/** @param {unknown} locales */
export function getCanonicalLocales(locales) {
  const tags = [locales ?? []].flat().map((given) => {
    const tag = collation.locale(String(given).toWellFormed());
    if (tag === undefined) throw new RangeError(`"${given}" is no locale. Give a tag such as "de" or "en-GB".`);
    return tag;
  });
  return [...new Set(tags)];
}

/** @param {unknown} locales `default` is a common way to ask for none in particular. */
export const supportedLocalesOf = (locales) =>
  getCanonicalLocales([locales ?? []].flat().filter((tag) => tag !== "default")).filter(
    (tag) => /^en\b/.test(tag) || icu("isKnown", tag),
  );

/** @type {string | undefined} */
let turnsLocale;

/**
 * The first of `locales` that there is data for, or else the turn's own.
 *
 * @param {unknown} locales
 */
export const chooseLocale = (locales) => supportedLocalesOf(locales)[0] ?? (turnsLocale ??= system.call("locale"));

export class Options {
  #owner;
  #given;

  /**
   * @param {string} owner
   * @param {unknown} locales
   * @param {Given | undefined} given
   * @param {string[]} known
   */
  constructor(owner, locales, given, known) {
    this.#owner = owner;
    this.#given = given ?? {};
    this.locale = chooseLocale(locales);
    for (const [name, value] of Object.entries(this.#given)) {
      if (value !== undefined && !/^(locale|format)Matcher$/.test(name) && !known.includes(name)) {
        throw this.unsupported(`the option \`${name}\``, known.join(", "));
      }
    }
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
   * The locale with Unicode extensions, such as `nu` for `numberingSystem`. Those that are undefined stay as they are.
   *
   * @param {Given} keywords
   */
  localeWith(keywords) {
    const given = Object.entries(keywords).filter(([, value]) => value !== undefined);
    if (given.length === 0) return this.locale;
    // Of a key that is there twice, the first counts.
    const [base, own] = this.locale.split("-u-");
    return getCanonicalLocales([base, "u", ...given.flat(), own ?? []].flat().join("-"))[0];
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

/** @param {Part[]} parts */
export const joinParts = (parts) => parts.map(({ value }) => value).join("");

/** @param {Given} settings */
export const resolved = (settings) =>
  Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
