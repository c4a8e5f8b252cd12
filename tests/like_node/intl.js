/** Every way to take one choice from each list, merged. */
const combinations = (...lists) =>
  lists.reduce((all, list) => all.flatMap((some) => list.map((more) => ({ ...some, ...more }))), [{}]);
const each = (name, ...values) => values.map((value) => ({ [name]: value }));

const NUMBERS = [0, -0, 1, -1, 0.5, 1.005, 2.5, -2.5, 0.000123, -0.0004, 12.3456, 999.9996, 1234, 99_999, 999_999];
NUMBERS.push(1234567.891, 1e15, 1.5e21, 1e-7, NaN, Infinity, -Infinity, 2n ** 70n);

const NUMBER_OPTIONS = [
  ...combinations(
    [{}, { style: "percent" }, { style: "currency", currency: "USD" }, { style: "currency", currency: "jpy" }],
    [
      {},
      { maximumFractionDigits: 0 },
      { minimumFractionDigits: 1, maximumFractionDigits: 1 },
      { minimumFractionDigits: 4 },
      { maximumSignificantDigits: 2 },
      { minimumSignificantDigits: 3 },
      { minimumIntegerDigits: 5, useGrouping: false },
      { minimumFractionDigits: 2, trailingZeroDisplay: "stripIfInteger" },
    ],
  ),
  ...combinations(each("notation", "compact", "scientific", "engineering"), [
    {},
    { maximumFractionDigits: 1 },
    { maximumSignificantDigits: 3 },
    { compactDisplay: "long" },
  ]),
  { notation: "compact", style: "currency", currency: "USD" },
  ...combinations(each("signDisplay", "auto", "always", "exceptZero", "negative", "never"), [
    {},
    { style: "currency", currency: "EUR", currencySign: "accounting" },
  ]),
  ...combinations(each("roundingMode", "ceil", "floor", "expand", "trunc", "halfCeil", "halfTrunc", "halfEven"), [
    { maximumFractionDigits: 0 },
  ]),
  ...combinations([{ style: "currency" }], each("currency", "GBP", "CHF", "KWD", "CAD", "XOF"), [
    {},
    { currencyDisplay: "code" },
  ]),
  ...combinations(
    [{ style: "unit" }],
    each("unit", "byte", "megabyte", "second", "day", "kilometer"),
    each("unitDisplay", "short", "long", "narrow"),
  ),
  ...each("useGrouping", "min2", "always", true),
];

const DATES = ["2024-01-05T15:04:09.037Z", "1999-12-31T00:00:00Z", "0987-06-15T12:30:00Z"].map((t) => new Date(t));

const DATE_OPTIONS = [
  ...combinations(
    [{ day: "numeric" }, { day: "2-digit", year: "numeric" }, { day: "numeric", year: "2-digit", weekday: "long" }],
    each("month", "numeric", "2-digit", "short", "long", "narrow"),
    [{}, { hour: "numeric" }, { hour: "2-digit", minute: "2-digit", timeZoneName: "short" }],
  ),
  ...combinations(
    each("dateStyle", undefined, "full", "long", "medium", "short"),
    each("timeStyle", undefined, "full", "long", "medium", "short"),
  ),
  ...combinations([{ hour: "numeric", minute: "numeric" }], each("hourCycle", "h11", "h12", "h23", "h24")),
  { hour: "2-digit", minute: "2-digit", second: "2-digit", fractionalSecondDigits: 3, hour12: false },
  { minute: "2-digit", second: "2-digit" },
  { year: "numeric", month: "long" },
  { weekday: "short", hour: "numeric" },
  { weekday: "long" },
  { month: "short" },
  { timeZone: "UTC", timeZoneName: "long" },
];

const WORDS = "a A á Á b B ab a-b a_b a.b file2 file10 File1 2 10 1.5 _x ~ $ é e f ß ss æ ae ø z Z ω я 寿 😀".split(
  " ",
);

const COLLATOR_OPTIONS = combinations(each("sensitivity", undefined, "base", "accent", "case"), [
  {},
  { numeric: true },
  { caseFirst: "upper" },
  { ignorePunctuation: true },
]);

function attempt(body) {
  try {
    return body();
  } catch (error) {
    return error.name;
  }
}

export default () => [
  ...NUMBER_OPTIONS.flatMap((options) =>
    NUMBERS.map((n) => [`${JSON.stringify(options)} ${n}`, attempt(() => n.toLocaleString("en-US", options))]),
  ),
  ...DATE_OPTIONS.map((options) => [
    JSON.stringify(options),
    DATES.map((date) => new Intl.DateTimeFormat("en-US", options).format(date)),
  ]),
  ...["toLocaleString", "toLocaleDateString", "toLocaleTimeString"].flatMap((method) =>
    [undefined, { hour12: false }, { month: "long", day: "numeric" }, { timeStyle: "short" }].map((options) => [
      `${method} ${JSON.stringify(options)}`,
      attempt(() => DATES[0][method](undefined, options)),
    ]),
  ),
  ...COLLATOR_OPTIONS.map((options) => [JSON.stringify(options), WORDS.toSorted(Intl.Collator("en", options).compare)]),
  ["localeCompare", WORDS.toSorted((a, b) => a.localeCompare(b))],
  ["array", [1234.5, DATES[0], null].toLocaleString()],
  ["parts", new Intl.NumberFormat("en", { style: "currency", currency: "USD" }).formatToParts(-1234.5)],
  ["date parts", new Intl.DateTimeFormat("en", { dateStyle: "medium" }).formatToParts(DATES[0])],
  ["invalid", [new Date(NaN).toLocaleString(), attempt(() => new Intl.NumberFormat("en", { style: "currency" }))]],
];
