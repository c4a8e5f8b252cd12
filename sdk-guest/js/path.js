// POSIX paths, with the results that Node's `path.posix` gives.

/** @param {unknown} value */
function checked(value) {
  if (typeof value !== "string") throw new TypeError(`A path must be a string, not ${typeof value}.`);
  return value;
}

/**
 * The parts of a path once `.` and `..` are resolved.
 *
 * @param {string} path
 */
function segments(path) {
  /** @type {string[]} */
  const parts = [];
  for (const part of path.split("/")) {
    if (part === "" || part === ".") continue;
    if (part !== "..") parts.push(part);
    else if (parts.length > 0 && parts.at(-1) !== "..") parts.pop();
    else if (!path.startsWith("/")) parts.push(part);
  }
  return parts;
}

/** @param {string} path */
const withoutTrailingSlashes = (path) => path.replace(/(?<=[^/])\/+$/, "");

/** @param {string} path */
function normalize(path) {
  const body = segments(checked(path)).join("/");
  const root = path.startsWith("/") ? "/" : "";
  if (root && !body) return root;
  return root + (body || ".") + (path.endsWith("/") ? "/" : "");
}

/** @param {string[]} parts */
function join(...parts) {
  return normalize(parts.filter((part) => checked(part) !== "").join("/"));
}

/** @param {string} path */
function dirname(path) {
  const trimmed = withoutTrailingSlashes(checked(path));
  const slash = trimmed.lastIndexOf("/");
  if (slash < 0) return ".";
  if (slash === 0 || /^\/+$/.test(trimmed)) return "/";
  return slash === 1 && path.startsWith("/") ? "//" : trimmed.slice(0, slash);
}

/**
 * @param {string} path
 * @param {string} [suffix]
 */
function basename(path, suffix) {
  const trimmed = withoutTrailingSlashes(checked(path));
  const name = trimmed.slice(trimmed.lastIndexOf("/") + 1);
  const strips = typeof suffix === "string" && name.endsWith(suffix) && (name !== suffix || path === suffix);
  return strips ? name.slice(0, name.length - suffix.length) : name;
}

/** @param {string} path */
function extname(path) {
  const name = basename(path);
  const dot = name.lastIndexOf(".");
  return dot <= 0 || name === ".." ? "" : name.slice(dot);
}

/**
 * A relative path is taken from the workspace's root, which is `/`.
 *
 * @param {string} from
 * @param {string} to
 */
function relative(from, to) {
  const [start, end] = [from, to].map((path) => segments(`/${checked(path)}`));
  let shared = 0;
  while (shared < start.length && start[shared] === end[shared]) shared++;
  return [...start.slice(shared).fill(".."), ...end.slice(shared)].join("/");
}

/** @param {string} path */
const isAbsolute = (path) => checked(path).startsWith("/");

/**
 * As for `relative`, the current folder is the workspace's root.
 *
 * @param {string[]} paths
 */
function resolve(...paths) {
  const from = Math.max(paths.findLastIndex(isAbsolute), 0);
  return `/${segments(`/${paths.slice(from).map(checked).join("/")}`).join("/")}`;
}

/** @param {string} path */
function parse(path) {
  const [root, base, ext] = [isAbsolute(path) ? "/" : "", basename(path), extname(path)];
  const dir = base && withoutTrailingSlashes(path).slice(0, -base.length).slice(0, -1);
  return { root, dir: dir || root, base, ext, name: base.slice(0, base.length - ext.length) };
}

/** @param {Partial<import("@arg/sdk").ParsedPath>} parts */
function format({ root = "", dir, base, name = "", ext = "" }) {
  const last = base || name + (ext && !ext.startsWith(".") ? "." : "") + ext;
  return !dir || dir === root ? root + last : `${dir}/${last}`;
}

/** @type {Record<string, string | undefined>} */
const WILDCARDS = { "**/": "(?:(?!\\.)[^/]+/)*", "*": "[^/]*", "?": "[^/]", "[!": "[^", "[^": "[^" };

/**
 * What follows the `!(…)` at `at` in its name, as a regular expression.
 *
 * @param {string} pattern
 * @param {number} at
 */
function rest(pattern, at) {
  const [after] = pattern.slice(pattern.indexOf(")", at) + 1).split("/");
  return after.replace(/\W/g, (token) => WILDCARDS[token] ?? `\\${token}`);
}

/**
 * As in a shell, no wildcard matches the dot that starts a name.
 *
 * @param {string} path
 * @param {string} pattern
 */
function matchesGlob(path, pattern) {
  /** @type {string[]} What ends each group that is open. */
  const ends = [];
  const tokens = /(?<=^|\/)\*\*(?:\/|$)|[@?+*!]\(|\[[!^]|[^\w\-[\]/]/g;
  const source = checked(pattern).replace(tokens, (token, at) => {
    const start = token !== "**/" && (at === 0 || pattern[at - 1] === "/") ? "(?!\\.)" : "";
    const wildcard = token === "**" ? `${WILDCARDS["**/"]}(?!\\.)[^/]*` : WILDCARDS[token];
    if (wildcard) return start + wildcard;
    if (token === "{") return (ends.push(")"), "(?:");
    if (token === "!(") return (ends.push(`)${rest(pattern, at)}(?:/|$))[^/]*`), `${start}(?!(?:`);
    if (token.length === 2 && token[1] === "(") return (ends.push(`)${token[0].replace("@", "")}`), "(?:");
    if (ends.length === 0 || !",|})".includes(token)) return `\\${token}`;
    return ",|".includes(token) ? "|" : String(ends.pop());
  });
  return new RegExp(`^${source}$`).test(checked(path));
}

const posix = {
  ...{ basename, dirname, extname, format, isAbsolute, join, matchesGlob, normalize, parse, relative, resolve },
  delimiter: /** @type {const} */ (":"),
  sep: /** @type {const} */ ("/"),
  toNamespacedPath: (/** @type {string} */ path) => path,
};

/** @type {typeof import("@arg/sdk").path} */
export const path = { ...posix, posix };
