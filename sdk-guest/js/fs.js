import { array, flag, json, methods, object, options, optionalString, string, strings } from "./arguments.js";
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
  const bodies = {
    async read(path, given) {
      const { form, present } = reading(given);
      return present(await (form === "text" ? workspace.read : workspace.readBytes)(string(path, "path")));
    },
    readJSON: async (path) => JSON.parse(await workspace.readJson(string(path, "path"))),
    readBytes: async (path) => workspace.readBytes(string(path, "path")),
    async readFile(path, given) {
      const { form, present } = reading(given);
      const file = await workspace.readFile(string(path, "path"), form);
      return { ...file, content: present(file.content) };
    },
    async readMany(paths, given) {
      const { form, present } = reading(given);
      const wanted = array(paths, "paths").map((path) => string(path, "each path"));
      const files = await workspace.readMany(wanted, form);
      return files.map((file, index) =>
        file.error
          ? { path: wanted[index], error: file.error }
          : { path: file.path, content: present(file.content), revision: file.revision },
      );
    },
    async write(path, content, given) {
      const chosen = writeOptions(given);
      const data = writable(content, chosen.encoding);
      return receipt(await workspace.write(string(path, "path"), data, precondition(chosen)));
    },
    async writeJSON(path, value, given) {
      const text = `${json(value, "value", 2)}\n`;
      return receipt(await workspace.writeJson(string(path, "path"), text, precondition(writeOptions(given))));
    },
    async writeMany(updates) {
      const { id, paths } = await workspace.writeMany(array(updates, "updates").map(update));
      return { change_id: id, files: paths };
    },
    async edit(path, oldText, newText, given) {
      const { replaceAll, baseRevision } = options(given, "replaceAll", "baseRevision");
      const { change, replacements } = await workspace.edit(
        string(path, "path"),
        string(oldText, "oldText"),
        string(newText, "newText"),
        flag(replaceAll, "replaceAll"),
        optionalString(baseRevision, "baseRevision"),
      );
      return { ...receipt(change), replacements };
    },
    async list(path = ".", /** @type {unknown} */ given = undefined) {
      options(given);
      return workspace.list(string(path, "path"));
    },
    info: async (path) => workspace.info(string(path, "path")),
    exists: async (path) => workspace.exists(string(path, "path")),
    async glob(pattern, given) {
      const { cwd, exclude } = options(given, "cwd", "exclude");
      return workspace.glob(string(pattern, "pattern"), optionalString(cwd, "cwd"), strings(exclude, "exclude"));
    },
    async search(query, given) {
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
    mkdir: async (path) => receipt(await workspace.mkdir(string(path, "path"))),
    move: async (from, to, given) =>
      receipt(await workspace.move(string(from, "from"), string(to, "to"), overwrite(given))),
    copy: async (from, to, given) =>
      receipt(await workspace.copy(string(from, "from"), string(to, "to"), overwrite(given))),
    async remove(path, given) {
      const recursive = flag(options(given, "recursive").recursive, "recursive");
      return receipt(await workspace.remove(string(path, "path"), recursive));
    },
    open: async () => bridge.unsupported("fs.open"),
  };

  const fs = /** @type {typeof bodies} */ (methods(bridge, "fs", bodies));
  const whole = { ...fs, delete: fs.remove, watch: createWatch(bridge) };
  for (const [name, ours] of Object.entries(NODE_NAMES)) {
    const value = () => {
      throw new TypeError(`fs.${name} is Node's. Use await fs.${ours}.`);
    };
    Object.defineProperty(whole, name, { value, writable: true, configurable: true });
  }
  return whole;
}
