// `RegExp.$1` and its fellows. Noting every match makes all of them slower, so that is done only for
// a script whose source asks.

/** @type {RegExpExecArray | undefined} */
let last;
let isTracking = false;

/** @type {[string[], (match: RegExpExecArray) => string | undefined][]} */
const STATICS = [
  [["input", "$_"], (match) => match.input],
  [["lastMatch", "$&"], (match) => match[0]],
  [["lastParen", "$+"], (match) => match.slice(1).at(-1)],
  [["leftContext", "$`"], (match) => match.input.slice(0, match.index)],
  [["rightContext", "$'"], (match) => match.input.slice(match.index + match[0].length)],
];
for (let group = 1; group <= 9; group++) STATICS.push([[`$${group}`], (match) => match[group]]);

for (const [names, read] of STATICS) {
  for (const name of names) {
    const get = () => {
      if (!isTracking)
        throw new TypeError(`RegExp.${name} works only in the script's own source. Use the match itself.`);
      return (last && read(last)) ?? "";
    };
    Object.defineProperty(RegExp, name, { get, configurable: true });
  }
}

/** The SDK and the globals have regular expressions too, which Node's own would not show. */
function isScripts() {
  const [, , ...callers] = String(new Error().stack)
    .split("\n")
    .filter((frame) => frame.includes(" at "));
  return callers.find((frame) => !frame.endsWith("(native)"))?.includes("script:") ?? true;
}

export function trackMatches() {
  const { exec } = RegExp.prototype;
  isTracking = true;
  RegExp.prototype.exec = function (text) {
    const match = exec.call(this, text);
    if (match && isScripts()) last = match;
    return match;
  };
}
