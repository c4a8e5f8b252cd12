// A date in digits alone, as `toLocaleDateString` gives it.
//
// CLDR has a pattern for that, `yMd`, and ICU4X keeps only the short one, which may pad or order its fields
// otherwise. These are the locales where they differ, with CLDR 48's `yMd`.

const LOCALES_BY_PATTERN = {
  "M/d/y": "ks mt om so ti xh",
  "d-M-y": "fy nl rm",
  "d. M. y": "cs sl",
  "d.M.y": "be da de et ie ka lb nb nn no tg sv-FI",
  "d.M.y\u202f\u0433.": "mk",
  "d.MM.y": "pl",
  "d.MM.y.": "lv",
  "d.MM.y\u202f\u0433.": "bg",
  "d/M/y": "am cy gd gl id ms my sw te vi en-BE en-IE en-IN es-CO es-GT es-MX es-PE nl-BE",
  "dd-MM-y": "qu rw",
  "dd. MM. y.": "hr-BA",
  "dd.MM.y": "tr",
  "dd/MM/y": "en-AU en-MV en-SG fr-BE",
  "y-M-d": "si",
  "y-MM-dd": "ha ki ne zu en-CA ps-PK",
  "y-d-M": "ug kk-CN",
  "y-dd-MM": "ky",
  "y. M. d.": "ko",
  "y/M/d": "ak ja za",
  "y\u5e74M\u6708d\u65e5": "zh-SG",
};

/**
 * @param {string} locale
 * @returns {string | undefined}
 */
export function numericDate(locale) {
  const [tag] = locale.split("-u-");
  /** @param {string} wanted */
  const find = (wanted) => Object.entries(LOCALES_BY_PATTERN).find(([, all]) => all.split(" ").includes(wanted))?.[0];
  return find(tag) ?? find(tag.split("-")[0]);
}
