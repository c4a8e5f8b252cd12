const LOCALES =
  `en-GB en-IN en-CA en-AU de de-CH fr fr-CA es es-MX it pt-BR nl sv da nb fi pl cs ru uk tr el he ar-EG hi
  th vi id ja ko zh zh-TW`.split(/\s+/);

const NUMBERS = [0, 1, 2, 5, -1234.5, 1234567.891];
const NUMBER_OPTIONS = [
  {},
  { style: "percent" },
  { style: "currency", currency: "EUR" },
  { style: "currency", currency: "USD", maximumFractionDigits: 0 },
  { style: "currency", currency: "JPY", currencyDisplay: "code" },
  { style: "currency", currency: "GBP", currencyDisplay: "name" },
  { style: "currency", currency: "CHF", currencySign: "accounting" },
  { notation: "compact" },
  { notation: "compact", compactDisplay: "long" },
  { style: "unit", unit: "kilometer", unitDisplay: "long" },
  { style: "unit", unit: "hour" },
];

const DATES = [new Date("2024-01-05T15:04:09Z"), new Date("2025-07-23T03:30:00Z")];
const DATE_OPTIONS = [
  {},
  { year: "numeric", month: "2-digit", day: "2-digit" },
  { year: "numeric", month: "long", day: "numeric" },
  { year: "numeric", month: "short", day: "numeric" },
  { weekday: "long", year: "numeric", month: "long", day: "numeric" },
  { year: "numeric", month: "long" },
  { month: "long", day: "numeric" },
  { month: "long" },
  { weekday: "long" },
  { hour: "2-digit", minute: "2-digit" },
  { hour: "numeric", minute: "2-digit", second: "2-digit" },
  ...["full", "long", "medium", "short"].map((dateStyle) => ({ dateStyle })),
  { timeStyle: "short" },
  { timeStyle: "long", timeZone: "America/New_York" },
  { timeStyle: "full", timeZone: "Asia/Tokyo" },
  { dateStyle: "medium", timeStyle: "short", timeZone: "Australia/Lord_Howe" },
];

const WORDS = "a ä å æ z Z ö o ch cz d ñ n ı i İ I я а 寿 あ".split(" ");
const TEXT = "Mr. Fox's 2.5 cafés 👨‍👩‍👧 closed. 今日は晴れです。Why?";

const inLocale = (locale) => [
  ...NUMBER_OPTIONS.map((options) => [options, NUMBERS.map((n) => n.toLocaleString(locale, options))]),
  ...DATE_OPTIONS.map((options) => [options, DATES.map(new Intl.DateTimeFormat(locale, options).format)]),
  ["date and time", DATES.map((date) => date.toLocaleString(locale))],
  ...["cardinal", "ordinal"].map((type) => [
    type,
    [0, 1, 1.5, 2, 3, 11, 22, 101].map((n) => new Intl.PluralRules(locale, { type }).select(n)),
  ]),
  ...["always", "auto"].map((numeric) => [
    `relative, ${numeric}`,
    [-1, 0, 2, -5.5].flatMap((n) =>
      ["day", "months"].map((unit) => new Intl.RelativeTimeFormat(locale, { numeric }).format(n, unit)),
    ),
  ]),
  ...["conjunction", "disjunction"].map((type) => [
    type,
    new Intl.ListFormat(locale, { type }).format(["A", "B", "C"]),
  ]),
  ["sorted", WORDS.toSorted(new Intl.Collator(locale).compare)],
  ["case", ["Iıİi".toLocaleLowerCase(locale), "Iıİi".toLocaleUpperCase(locale)]],
];

export default () => [
  ...LOCALES.flatMap((locale) =>
    inLocale(locale).map(([what, result]) => [`${locale} ${JSON.stringify(what)}`, result]),
  ),
  ...["grapheme", "word", "sentence"].map((granularity) => [
    granularity,
    Array.from(new Intl.Segmenter("en", { granularity }).segment(TEXT), (it) => [it.segment, it.index, it.isWordLike]),
  ]),
  [
    "parts",
    new Intl.NumberFormat("de", { style: "currency", currency: "EUR", notation: "compact" }).formatToParts(-2500000),
  ],
  ["relative parts", new Intl.RelativeTimeFormat("en").formatToParts(1200, "day")],
  ["list parts", new Intl.ListFormat("en").formatToParts(["A", "B"])],
  ["digits", [(12.5).toLocaleString("hi-u-nu-deva"), (12.5).toLocaleString("ar-EG", { numberingSystem: "latn" })]],
  [
    "an unknown locale",
    [(1234.5).toLocaleString(["xx", "de"]), Intl.DateTimeFormat.supportedLocalesOf(["xx", "DE-at"])],
  ],
  [
    "calendars",
    ["fa", "ja-u-ca-japanese", "th-u-ca-gregory"].map((it) => DATES[0].toLocaleDateString(it, { dateStyle: "long" })),
  ],
  ["offset", DATES[0].toLocaleTimeString("en", { timeZone: "+05:30", timeZoneName: "short" })],
  ...["short", "long", "shortOffset", "longOffset", "shortGeneric", "longGeneric"].map((timeZoneName) => [
    timeZoneName,
    ["Europe/Paris", "Asia/Kolkata", "America/Chicago"].map((timeZone) =>
      DATES[1].toLocaleTimeString("en", { timeZone, timeZoneName }),
    ),
  ]),
];
