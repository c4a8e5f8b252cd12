// Makes `import "@arg/sdk"` work in any Node program that a command starts. NODE_OPTIONS loads this
// file into every one of them, so it must be quick, and harmless in any version of Node.

const modules = require("module");
const { pathToFileURL } = require("url");
const threads = require("worker_threads");

const SDK = new URL("sdk.js", pathToFileURL(__filename)).href;

/** @type {Record<string, string>} What each subpath exports besides its namespace. */
const MEMBERS = {
  actions: "list, schema, describe, run, runBatch, getRun, listRuns",
  auth: "principal",
  chat: "list, search, get, status, create, send, start",
  code: "run",
  db: "",
  documents: "inspect, read, render, search",
  fetch: "",
  fs: `read, readJSON, readBytes, readFile, readMany, write, writeJSON, editJSON, writeMany, edit, applyPatch, list, info, exists,
       glob, search, mkdir, move, copy, remove, open, watch, append, editMany, infoMany, moveMany, stream`,
  host: "",
  integrations: "",
  path: `join, dirname, basename, extname, relative, normalize, resolve, isAbsolute, parse, format, matchesGlob,
         toNamespacedPath, sep, delimiter, posix`,
  servers: "start, list, get, stop",
  store: "get, set, list",
  tools: "",
  turn: `finish, wait, remind, saveNotes, todo, clarify, answerUser, submitPlan, getWorkspace, listWorkspaces, lockFiles,
         unlockFiles, listLocks`,
  ui: "",
  workspace: "list",
};

// These work only in the isolate, and say so when they are called.
for (const name of "csv diff gzip html image sqlite tar toml xlsx xml yaml zip".split(" ")) MEMBERS[name] = "";

/**
 * @template Next
 * @param {string} specifier
 * @param {any} context
 * @param {(specifier: string, context: any) => Next} next
 */
function resolve(specifier, context, next) {
  if (specifier === "@arg/sdk") return { url: SDK, format: "module", shortCircuit: true };
  const name = specifier.startsWith("@arg/sdk/") ? specifier.slice("@arg/sdk/".length) : "";
  if (!Object.keys(MEMBERS).includes(name)) return next(specifier, context);
  const source = `import { ${name}, SdkError } from ${JSON.stringify(SDK)};
    export { ${name}, ${name} as default, SdkError };
    export const { ${MEMBERS[name]} } = ${name};
    ${name === "fetch" ? `export { Headers, Response } from ${JSON.stringify(SDK)};` : ""}
    ${name === "fs" ? "export { remove as delete };" : ""}
    ${name === "store" ? "const remove = store.delete; export { remove as delete };" : ""}
    ${name === "chat" ? "const next = chat.continue; export { next as continue };" : ""}`;
  return { url: `data:text/javascript,${encodeURIComponent(source)}`, shortCircuit: true };
}

exports.resolve = resolve;

const [major, minor] = process.versions.node.split(".").map(Number);

// Before Node 24.12 and 25.2, hooks on the program's own thread break those of `tsx` and its like.
if (major > 25 || (major === 25 && minor >= 2) || (major === 24 && minor >= 12)) {
  modules.registerHooks({ resolve });
} else if (modules.register && (threads.isMainThread || Reflect.get(threads, "isInternalThread") === false)) {
  // These run on a thread of their own, which loads this file again. `require` does not ask them.
  modules.register(pathToFileURL(__filename));
  const load = modules.prototype.require;
  /** @param {string} name */
  modules.prototype.require = function (name) {
    if (!/^@arg\/sdk(\/|$)/.test(name)) return load.call(this, name);
    const [sdk, part] = [load.call(this, `${__dirname}/sdk.js`), name.slice("@arg/sdk/".length)];
    if (part === "") return sdk;
    if (!Object.keys(MEMBERS).includes(part)) return load.call(this, name);
    return { ...sdk[part], [part]: sdk[part], default: sdk[part], SdkError: sdk.SdkError };
  };
}
