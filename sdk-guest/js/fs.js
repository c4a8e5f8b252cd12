import {
  Misuse,
  after,
  array,
  flag,
  methods,
  object,
  options,
  optionalString,
  string,
  strings,
  wrongType,
} from "./arguments.js";
import { precondition, reading, textEncoding, withEncoding, writable } from "./content.js";
import { withLog } from "./database-log.js";
import { jsonFile } from "./json.js";
import { createStream } from "./stream.js";
import { createWatch } from "./watch.js";

/** @import { Bridge } from "./bridge.js" */
/** @import { Calls } from "./calls.js" */

/** What a script written from memory of Node reaches for, and what it should use. */
const NODE_NAMES = {
  access: "exists",
  appendFile: "append",
  chmod: "write with { mode }",
  copyFile: "copy",
  cp: "copy",
  createReadStream: "stream",
  existsSync: "exists",
  mkdirSync: "mkdir",
  readFileSync: "read",
  readdir: "list",
  readdirSync: "list",
  rename: "move",
  rm: "remove",
  rmdir: "remove",
  stat: "info",
  statSync: "info",
  unlink: "remove",
  writeFile: "write",
  writeFileSync: "write",
};

/** @param {ReturnType<Calls["fs.write"]>} change */
const receipt = ({ change_id, files: [touched] }) => ({ ...touched, change_id });

const WRITE_OPTIONS = /** @type {const} */ (["baseRevision", "createOnly", "encoding"]);

/**
 * @param {unknown} value
 * @param {string} name
 */
function optionalInteger(value, name) {
  if (value != null && !Number.isSafeInteger(value)) throw wrongType(name, "a whole number", value);
  return /** @type {number | undefined} */ (value ?? undefined);
}

/** @param {unknown} given */
const overwrite = (given) => flag(options(given, "overwrite", "recursive").overwrite, "overwrite");

/** @param {unknown} item */
function update(item) {
  const { path, content, encoding, baseRevision, createOnly, mode } = object(item, "each update");
  return {
    path: string(path, "path"),
    content: content === null ? null : writable(content, encoding),
    expect: precondition({ baseRevision, createOnly }),
    encoding: textEncoding(encoding),
    mode: optionalInteger(mode, "mode"),
  };
}

/** @param {unknown} item */
function replacement(item) {
  const edit = options(object(item, "each edit"), "path", "old", "new", "replaceAll", "baseRevision", "encoding");
  return {
    path: string(edit.path, "path"),
    old: string(edit.old, "old"),
    new: string(edit.new, "new"),
    replace_all: flag(edit.replaceAll, "replaceAll"),
    revision: optionalString(edit.baseRevision, "baseRevision"),
    encoding: optionalString(edit.encoding, "encoding"),
  };
}

/**
 * @param {unknown} item
 * @returns {[string, string, boolean]}
 */
function movement(item) {
  const move = options(object(item, "each move"), "from", "to", "overwrite");
  return [string(move.from, "from"), string(move.to, "to"), flag(move.overwrite, "overwrite")];
}

/**
 * @param {Bridge} bridge
 * @returns {typeof import("@arg/sdk").fs}
 */
export function createFs(bridge) {
  const { call } = bridge;

  /**
   * Goes on with a value's JSON, at once unless there are promises in it.
   *
   * @template T
   * @param {string} method
   * @param {unknown} value
   * @param {(text: string) => T} write
   * @returns {any}
   */
  function withJson(method, value, write) {
    const text = jsonFile(value);
    if (typeof text === "string") return write(text);
    return text.then(write, (error) =>
      error instanceof Misuse ? bridge.call("misused", method, error.message) : Promise.reject(error),
    );
  }

  /** @type {Omit<typeof import("@arg/sdk").fs, "watch" | "delete">} */
  const fs = methods(bridge, "fs", {
    read(path, given) {
      const { form, label, present } = reading(given);
      const wanted = string(path, "path");
      return after(form === "text" ? call("fs.read", wanted, label) : call("fs.readBytes", wanted), present);
    },
    readJSON: (path, given) => call("fs.readJSON", string(path, "path"), reading(given).label),
    readBytes(path, given) {
      const [wanted, chosen] = [string(path, "path"), options(given, "offset", "length")];
      const [offset, length] = [optionalInteger(chosen.offset, "offset"), optionalInteger(chosen.length, "length")];
      if (offset !== undefined || length !== undefined) {
        return /** @type {Uint8Array} */ (call("fs.readPart", wanted, offset ?? 0, length));
      }
      return after(call("fs.readBytes", wanted), (bytes) => withLog(bridge, wanted, /** @type {Uint8Array} */ (bytes)));
    },
    stream: (path) => after(call("fs.stream", string(path, "path")), (id) => createStream(bridge, id)),
    readFile(path, given) {
      const { form, label, present } = reading(given);
      return after(call("fs.readFile", string(path, "path"), form, label), (file) => ({
        ...file,
        content: present(file.content),
      }));
    },
    readMany(paths, given) {
      const { form, label, present } = reading(given);
      const wanted = array(paths, "paths").map((path) => string(path, "each path"));
      return after(call("fs.readMany", wanted, form, label), (files) =>
        files.map((file, index) =>
          "error" in file
            ? { path: wanted[index], error: file.error }
            : { path: file.path, content: present(file.content), revision: file.revision },
        ),
      );
    },
    write(path, content, given) {
      const chosen = options(withEncoding(given), ...WRITE_OPTIONS, "mode");
      const data = writable(content, chosen.encoding);
      const label = textEncoding(chosen.encoding);
      const mode = optionalInteger(chosen.mode, "mode");
      return after(call("fs.write", string(path, "path"), data, precondition(chosen), label, mode), receipt);
    },
    append(path, content, given) {
      const { encoding } = options(withEncoding(given), "encoding");
      const data = writable(content, encoding);
      return after(call("fs.append", string(path, "path"), data, textEncoding(encoding)), receipt);
    },
    writeJSON(path, value, given) {
      const chosen = options(withEncoding(given), ...WRITE_OPTIONS);
      const [target, expect, label] = [string(path, "path"), precondition(chosen), textEncoding(chosen.encoding)];
      return withJson("fs.writeJSON", value, (text) =>
        after(call("fs.writeJSON", target, text, expect, label), receipt),
      );
    },
    editJSON(path, pointer, value, given) {
      const chosen = options(withEncoding(given), "baseRevision", "encoding");
      const [target, place] = [string(path, "path"), string(pointer, "pointer")];
      const [expect, label] = [precondition(chosen), textEncoding(chosen.encoding)];
      return withJson("fs.editJSON", value, (text) =>
        after(call("fs.editJSON", target, place, text, expect, label), receipt),
      );
    },
    writeMany: (updates) => call("fs.writeMany", array(updates, "updates").map(update)),
    edit(path, oldText, newText, given) {
      const { replaceAll, baseRevision, encoding } = options(given, "replaceAll", "baseRevision", "encoding");
      const edited = call(
        "fs.edit",
        string(path, "path"),
        string(oldText, "oldText"),
        string(newText, "newText"),
        flag(replaceAll, "replaceAll"),
        optionalString(baseRevision, "baseRevision"),
        optionalString(encoding, "encoding"),
      );
      return after(edited, ({ change, replacements }) => ({ ...receipt(change), replacements }));
    },
    editMany: (edits) =>
      after(call("fs.editMany", array(edits, "edits").map(replacement)), ({ change, replacements }) => ({
        ...change,
        replacements,
      })),
    applyPatch: (patch) => call("fs.applyPatch", string(patch, "patch")),
    list(path = ".", /** @type {unknown} */ given = undefined) {
      options(given);
      return call("fs.list", string(path, "path"));
    },
    info: (path) => call("fs.info", string(path, "path")),
    infoMany: (paths) =>
      call(
        "fs.infoMany",
        array(paths, "paths").map((path) => string(path, "each path")),
      ),
    exists: (path) => call("fs.exists", string(path, "path")),
    glob(pattern, given) {
      const { cwd, exclude } = options(given, "cwd", "exclude");
      return call("fs.glob", string(pattern, "pattern"), optionalString(cwd, "cwd"), strings(exclude, "exclude"));
    },
    search(query, given) {
      const chosen = options(given, "path", "include", "regex", "caseSensitive", "encoding");
      const isRegExp = query instanceof RegExp;
      return call(
        "fs.search",
        string(isRegExp ? query.source : query, "query"),
        optionalString(chosen.path, "path"),
        strings(chosen.include, "include"),
        isRegExp || flag(chosen.regex, "regex"),
        flag(chosen.caseSensitive ?? (isRegExp && !query.ignoreCase), "caseSensitive"),
        optionalString(chosen.encoding, "encoding"),
      );
    },
    mkdir: (path) => after(call("fs.mkdir", string(path, "path")), receipt),
    move: (from, to, given) =>
      after(call("fs.move", string(from, "from"), string(to, "to"), overwrite(given)), receipt),
    moveMany: (moves) => call("fs.moveMany", array(moves, "moves").map(movement)),
    copy: (from, to, given) =>
      after(call("fs.copy", string(from, "from"), string(to, "to"), overwrite(given)), receipt),
    remove(path, given) {
      const recursive = flag(options(given, "recursive").recursive, "recursive");
      return after(call("fs.remove", string(path, "path"), recursive), receipt);
    },
    open: () => bridge.call("unsupported", "fs.open"),
  });

  const whole = { ...fs, delete: fs.remove, watch: createWatch(bridge) };
  for (const [name, ours] of Object.entries(NODE_NAMES)) {
    const value = () => {
      throw new TypeError(`fs.${name} is Node's. Use await fs.${ours}.`);
    };
    Object.defineProperty(whole, name, { value, writable: true, configurable: true });
  }
  return whole;
}
