// What to use in place of the things that the isolate lacks.

const WEB = 'an Action; await actions.list() from "@arg/sdk" shows them';

/** @type {Record<string, string>} */
export const ABSENT = {
  fetch: `fetch is not defined: scripts have no network of their own. Use ${WEB}.`,
  process:
    'process is not defined: scripts have no environment. Take arguments from the global `input`, print with console.log, return the result, and use fs from "@arg/sdk" for files.',
  require: 'require is not defined. Only "@arg/sdk" can be imported, with `import`.',
};

/** @param {string} name */
const fromSdk = (name) => `\`import { ${name} } from "@arg/sdk"\``;

/** @type {Record<string, string>} */
const EQUIVALENTS = {
  "@arg/sdk": fromSdk("fs"),
  axios: WEB,
  buffer: "the global Buffer",
  child_process: `${fromSdk("code")} and code.run`,
  crypto: "the global crypto",
  "fast-glob": `${fromSdk("fs")} and fs.glob`,
  fs: fromSdk("fs"),
  "fs-extra": fromSdk("fs"),
  glob: `${fromSdk("fs")} and fs.glob`,
  http: WEB,
  https: WEB,
  "node-fetch": WEB,
  path: fromSdk("path"),
  perf_hooks: "the global performance",
  process: "the global `input`, console.log and `return`",
  querystring: "the global URLSearchParams",
  timers: "the global setTimeout",
  url: "the global URL",
  util: "the globals TextEncoder, TextDecoder and structuredClone",
};

/** @param {string} specifier */
export function importAdvice(specifier) {
  const name = specifier.replace(/^node:/, "").replace(/\/(promises|posix)$/, "");
  const instead = Object.hasOwn(EQUIVALENTS, name)
    ? `Use ${EQUIVALENTS[name]}.`
    : "To use other code, put it in the script, or read its bundle with fs.read and evaluate that.";
  return `"${specifier}" cannot be loaded: a script can only \`import\` "@arg/sdk" and its subpaths. ${instead}`;
}
