// What to use in place of the things that the isolate lacks.

const WEB = '`import { fetch } from "@arg/sdk"`, or an Action such as tools.web_fetch';

/** @type {Record<string, string>} */
export const ABSENT = {
  fetch: `fetch is not defined: scripts have no network of their own. Use ${WEB}.`,
  process:
    'process is not defined: scripts have no environment. Take arguments from the global `input`, print with console.log, return the result, and use fs from "@arg/sdk" for files.',
  require: 'require is not defined here. Use `import`, as in import { fs } from "@arg/sdk".',
};

/** @param {string} name */
const fromSdk = (name) => `\`import { ${name} } from "@arg/sdk"\``;

export const SDK_NAMES =
  `actions auth chat code csv diff documents fs gzip html image path servers sqlite store tar toml
  tools turn workspace xlsx xml yaml zip Headers Response`.split(/\s+/);

/** For each of ours, the packages that it stands for. */
const EQUIVALENTS = {
  [WEB]: "axios got http https node-fetch undici",
  "the global Buffer": "buffer",
  "the global crypto": "crypto uuid",
  "the global performance": "perf_hooks",
  "the global `input`, console.log and `return`": "process",
  "the global URLSearchParams": "querystring",
  "the global setTimeout": "timers",
  "the global URL": "url",
  "the globals TextEncoder, TextDecoder and structuredClone": "util iconv-lite",
  "the globals Date and Intl": "date-fns dayjs luxon moment",
  [`${fromSdk("code")} and code.run`]: "child_process execa",
  [`${fromSdk("csv")}: csv.parse, csv.rows and csv.stringify`]:
    "csv csv-parse csv-parser csv-stringify d3-dsv fast-csv papaparse",
  [`${fromSdk("diff")} and diff.unified`]: "diff",
  [`${fromSdk("documents")} and documents.read`]: "mammoth officeparser pdf-parse pdfjs-dist unpdf",
  [fromSdk("fs")]: "fs fs-extra",
  [`${fromSdk("fs")} and fs.glob`]: "fast-glob glob globby",
  [`${fromSdk("gzip")}: gzip.compress and gzip.decompress`]: "pako zlib",
  [`${fromSdk("html")}: html.select, html.tables, html.toMarkdown and html.fromMarkdown`]:
    "cheerio htmlparser2 jsdom linkedom markdown-it marked node-html-parser parse5 turndown",
  [`${fromSdk("image")}: image.convert, and image.fromSvg for a chart written as SVG`]:
    "@resvg/resvg-js canvas chart.js image-size jimp sharp",
  [fromSdk("path")]: "path",
  [`${fromSdk("sqlite")} and sqlite.open`]: "better-sqlite3 duckdb sql.js sqlite sqlite3",
  [`${fromSdk("tar")}: tar.read and tar.write`]: "tar tar-stream",
  [`${fromSdk("toml")}: toml.parse and toml.stringify`]: "@iarna/toml smol-toml toml",
  [`${fromSdk("xlsx")}: xlsx.read and xlsx.write`]: "exceljs node-xlsx read-excel-file xlsx",
  [`${fromSdk("xml")}: xml.parse and xml.stringify`]: "@xmldom/xmldom fast-xml-parser xml-js xml2js",
  [`${fromSdk("yaml")}: yaml.parse and yaml.stringify`]: "js-yaml yaml",
  [`${fromSdk("zip")}: zip.read and zip.write`]: "adm-zip archiver fflate jszip unzipper yauzl",
};

/**
 * @param {string} specifier
 * @param {string} reason The host's, for refusing it.
 */
export function importAdvice(specifier, reason) {
  const name = /^(?:node:)?((?:@[^/]+\/)?[^/]*)/.exec(specifier)?.[1] ?? "";
  const ours = Object.entries(EQUIVALENTS).find(([, names]) => names.split(" ").includes(name))?.[0];
  return `"${specifier}" cannot be loaded${ours ? `. Use ${ours}. Otherwise` : ""}: ${reason}`;
}
