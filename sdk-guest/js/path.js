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

/** @type {typeof import("@arg/sdk").path} */
export const path = { join, dirname, basename, extname, relative, normalize };
