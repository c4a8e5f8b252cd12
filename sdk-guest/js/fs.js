import { after, array, flag, json, methods, object, options, optionalString, string, strings } from "./arguments.js";
import { precondition, reading, withEncoding, writable } from "./content.js";
import { createWatch } from "./watch.js";

/** @import { Bridge, Change } from "./bridge.js" */

/** What a script written from memory of Node reaches for, and what it should use. */
const NODE_NAMES = {
  access: "exists",
  appendFile: "read and fs.write",
  copyFile: "copy",
  cp: "copy",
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

/** @param {Change} change */
const receipt = ({ id, paths: [touched] }) => ({ ...touched, change_id: id });

/** @param {Change} change */
const receipts = ({ id, paths }) => ({ change_id: id, files: paths });

/** @param {unknown} given */
const writeOptions = (given) => options(withEncoding(given), "baseRevision", "createOnly", "encoding");

/** @param {unknown} given */
const overwrite = (given) => flag(options(given, "overwrite", "recursive").overwrite, "overwrite");

/** @param {unknown} item */
function update(item) {
  const { path, content, encoding, baseRevision, createOnly } = object(item, "each update");
  return {
    path: string(path, "path"),
    content: content === null ? undefined : writable(content, encoding),
    expect: precondition({ baseRevision, createOnly }),
  };
}

/**
 * @param {Bridge} bridge
 * @returns {typeof import("@arg/sdk").fs}
 */
export function createFs(bridge) {
  const { workspace } = bridge;

  /** @type {Omit<typeof import("@arg/sdk").fs, "watch" | "delete">} */
  const fs = methods(bridge, "fs", {
    read(path, given) {
      const { form, present } = reading(given);
      return after((form === "text" ? workspace.read : workspace.readBytes)(string(path, "path")), present);
    },
    readJSON: (path) => after(workspace.readJson(string(path, "path")), JSON.parse),
    readBytes: (path) => workspace.readBytes(string(path, "path")),
    readFile(path, given) {
      const { form, present } = reading(given);
      return after(workspace.readFile(string(path, "path"), form), (file) => ({
        ...file,
        content: present(file.content),
      }));
    },
    readMany(paths, given) {
      const { form, present } = reading(given);
      const wanted = array(paths, "paths").map((path) => string(path, "each path"));
      return after(workspace.readMany(wanted, form), (files) =>
        files.map((file, index) =>
          file.error
            ? { path: wanted[index], error: file.error }
            : { path: file.path, content: present(file.content), revision: file.revision },
        ),
      );
    },
    write(path, content, given) {
      const chosen = writeOptions(given);
      const data = writable(content, chosen.encoding);
      return after(workspace.write(string(path, "path"), data, precondition(chosen)), receipt);
    },
    writeJSON(path, value, given) {
      const text = `${json(value, "value", 2)}\n`;
      return after(workspace.writeJson(string(path, "path"), text, precondition(writeOptions(given))), receipt);
    },
    writeMany: (updates) => after(workspace.writeMany(array(updates, "updates").map(update)), receipts),
    edit(path, oldText, newText, given) {
      const { replaceAll, baseRevision } = options(given, "replaceAll", "baseRevision");
      const edited = workspace.edit(
        string(path, "path"),
        string(oldText, "oldText"),
        string(newText, "newText"),
        flag(replaceAll, "replaceAll"),
        optionalString(baseRevision, "baseRevision"),
      );
      return after(edited, ({ change, replacements }) => ({ ...receipt(change), replacements }));
    },
    applyPatch: (patch) => after(workspace.applyPatch(string(patch, "patch")), receipts),
    list(path = ".", /** @type {unknown} */ given = undefined) {
      options(given);
      return workspace.list(string(path, "path"));
    },
    info: (path) => workspace.info(string(path, "path")),
    exists: (path) => workspace.exists(string(path, "path")),
    glob(pattern, given) {
      const { cwd, exclude } = options(given, "cwd", "exclude");
      return workspace.glob(string(pattern, "pattern"), optionalString(cwd, "cwd"), strings(exclude, "exclude"));
    },
    search(query, given) {
      const chosen = options(given, "path", "include", "regex", "caseSensitive");
      const isRegExp = query instanceof RegExp;
      return workspace.search(
        string(isRegExp ? query.source : query, "query"),
        optionalString(chosen.path, "path"),
        strings(chosen.include, "include"),
        isRegExp || flag(chosen.regex, "regex"),
        flag(chosen.caseSensitive ?? (isRegExp && !query.ignoreCase), "caseSensitive"),
      );
    },
    mkdir: (path) => after(workspace.mkdir(string(path, "path")), receipt),
    move: (from, to, given) => after(workspace.move(string(from, "from"), string(to, "to"), overwrite(given)), receipt),
    copy: (from, to, given) => after(workspace.copy(string(from, "from"), string(to, "to"), overwrite(given)), receipt),
    remove(path, given) {
      const recursive = flag(options(given, "recursive").recursive, "recursive");
      return after(workspace.remove(string(path, "path"), recursive), receipt);
    },
    open: () => bridge.unsupported("fs.open"),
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
