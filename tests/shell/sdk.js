// Uses every part of the SDK. It is run in the isolate and under Node, which must agree.

import * as sdk from "@arg/sdk";
import { read } from "@arg/sdk/fs";

const { actions, auth, code, db, fs, path, servers, SdkError } = sdk;
const failure = (error) => [error instanceof SdkError, error.code, error.message];
const undated = (entry) => ({ ...entry, modified: typeof entry.modified });
const anonymous = (receipt) => ({ ...receipt, runId: typeof receipt.runId });

const FORMATS = "csv diff gzip html image sqlite tar toml xlsx xml yaml zip".split(" ");

const subpaths = {};
for (const name of Object.keys(sdk).filter(
  (key) => !["default", "SdkError", "Headers", "Response", ...FORMATS].includes(key),
)) {
  subpaths[name] = Object.keys(await import(`@arg/sdk/${name}`)).sort();
}
const first = await fs.write("d/é.txt", "one\r\n😀\n");
const unawaited = [fs.write("order", "1"), fs.write("order", "2"), read("order")];
const run = await actions.run("workspace_read", { path: "order" });
const watched = new Promise((resolve) => {
  const stop = fs.watch("order", (event) => resolve([event, stop()][0]), { emitInitial: true });
});

const seen = [
  subpaths,
  first,
  await Promise.all(unawaited),
  await watched,
  await fs.write("d/é.txt", "x", { createOnly: true }).catch(failure),
  await fs.write("d/é.txt", "two", { baseRevision: first.revision }),
  await fs.write("bytes", new Uint8Array([0, 255, 7]).subarray(1)),
  await fs.write("coded", "AP8=", { encoding: "base64" }),
  await fs.write("coded", "!", { encoding: "base64" }).catch(failure),
  [...(await fs.readBytes("bytes"))],
  await fs.read("coded", "base64"),
  await fs.writeJSON("j", { base64: "AA==" }),
  await fs.readJSON("j"),
  await fs.readFile("j"),
  await fs.writeJSON("big", new Map([["é", Promise.resolve(2n ** 63n)]]), "latin1"),
  String((await fs.readJSON("big", "latin1")).é),
  await fs.edit("big", "é", "è", { encoding: "latin1" }),
  await fs.search("è", { encoding: "latin1" }),
  await fs.writeMany([
    { path: "m", content: "m" },
    { path: "coded", content: null },
  ]),
  await fs.readMany(["m", "none", "bytes"]),
  await fs.edit("m", "m", "n"),
  await fs.applyPatch("*** Add File: p\n+p\n"),
  [await fs.mkdir("e"), await fs.copy("p", "e/p"), await fs.move("e/p", "q"), await fs.delete("e")],
  [(await fs.list("d")).map(undated), await fs.info("none"), await fs.exists("q"), await fs.glob("d/*")],
  await fs.search(/TWO/i, { include: "*.txt" }),
  await fs.read("../out").catch(failure),
  await fs.read(1).catch(failure),
  await db.query().catch(failure),
  [path.join("a", "../b"), await auth.principal()],
  [await actions.list({ query: "undo" }), await actions.describe("process_kill"), await actions.schema("exec")],
  [anonymous(run), anonymous(await actions.getRun(run.runId)), (await actions.listRuns()).length],
  (await actions.runBatch([{ actionId: "process_list" }, { actionId: "file_read", input: { path: "x" } }])).results.map(
    anonymous,
  ),
  { ...(await code.run("cat; exit 1", { stdin: "in" })), duration_ms: 0 },
  [await servers.list(), await servers.get("none").catch(failure)],
];
await fs.writeJSON("seen.json", seen);
