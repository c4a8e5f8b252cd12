// Local time around the changes of the clocks, and the ways in which people write dates.

const TEXTS = [
  ["2026", "2026-03", "2026-03-31", "2024-02-29", "2026-03-08T02:30", "2026-11-01T01:30:00.5", "2026-01-31T24:00"],
  ["2026-07-30T10:00:00Z", "2026-07-01T10:00:00+05:30", "2026-12-31T23:00-0800", "-000100-01-30T00:00:00Z"],
  ["2026-07-01 10:00", "2026-07-31 10:00:00Z", "2026-07-01 10:00:00 +02:00", "2026/07/31", "7/4/2026", "7/4/26"],
  ["July 4, 2026", "4 July 2026 5:00 PM", "Jul 7 2026", "July 2026", "Dec 12, 12", "Sat, 04 Jul 2026 10:00:00 GMT"],
  ["Jul 4 2026 10:00 EST", "Sat Jul 04 2026 10:00:00 GMT-0700 (Pacific Daylight Time)", "Sat Jul 4 10:00:00 2026"],
].flat();
const FIELDS = ["FullYear", "Month", "Date", "Hours", "Minutes", "Seconds"];

function describe(date) {
  const changed = FIELDS.map((field) => new Date(date)[`set${field}`](date[`get${field}`]() + 1));
  const text = String(date).replace(/ \(.*/, "");
  const fields = FIELDS.map((field) => date[`get${field}`]());
  return [changed, fields, date.getDay(), date.getTimezoneOffset(), text, date.toLocaleString().replace(/\s/g, " ")];
}

export default () => {
  const cases = TEXTS.map((text) => [text, [Date.parse(text), Number(new Date(text))]]);
  for (const [month, day] of [
    [2, 8],
    [2, 29],
    [3, 5],
    [9, 4],
    [9, 25],
    [10, 1],
  ]) {
    for (let minutes = -60; minutes < 300; minutes += 30) {
      cases.push([`${month} ${day} ${minutes}`, describe(new Date(2026, month, day, 0, minutes))]);
    }
  }
  for (const timeZone of ["America/New_York", "Asia/Shanghai", "America/St_Johns", "Europe/London", "utc"]) {
    const format = new Intl.DateTimeFormat("en-US", { timeZone, hour: "numeric", timeZoneName: "short" });
    const shown = [0, 6].map((month) => format.format(Date.UTC(2026, month)).replace(/\s/g, " "));
    cases.push([timeZone, [shown, format.resolvedOptions().timeZone]]);
  }
  class Later extends Date {}
  const invalid = new Date(NaN);
  return [
    ...cases,
    ["kinds", [new Later(0) instanceof Later, new Date(0).constructor === Date, typeof Date(), Date.name]],
    ["values", [null, true, ["2026-07-01 10:00"], new Number(5), new Date(7)].map((value) => Number(new Date(value)))],
    ["invalid", [String(invalid), invalid.getHours(), invalid.setHours(1), invalid.setFullYear(2026)]],
  ];
};
