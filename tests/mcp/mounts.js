import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { Box, IS_WINDOWS, isRunning, MODULES, ONLY_UNIX, freePort, until } from "./harness.js";

const EVERYTHING = path.join(MODULES, "server-everything/dist/index.js");
const FULL = ["--access", "full"];

const node = (...args) => ({ command: process.execPath, args });
const files = (box) => node(path.join(MODULES, "server-filesystem/dist/index.js"), box.workspace);
const awkward = (box) => node(path.join(import.meta.dirname, "awkward-server.js"), path.join(box.workspace, "log"));
const run = (client, id, input = {}) => client.value(`actions.run("${id}", ${JSON.stringify(input)})`);

test("one script works with two reference servers, and gets plain values", async (t) => {
  const box = new Box(t);
  box.configure({ mcp_servers: { files: files(box), all: node(EVERYTHING) } });
  const client = await box.stdio(FULL);
  const value = await client.value(`
    const output = async (id, input) => (await actions.run(id, input)).output;
    const [sum, weather, image] = await Promise.all([
      output("all__get-sum", { a: 2, b: 3 }),
      output("all.get-structured-content", { location: "Chicago" }),
      output("all__get-tiny-image"),
    ]);
    await output("files__write_file", { path: ${JSON.stringify(path.join(box.workspace, "sum.txt"))}, content: sum });
    [await fs.read("sum.txt"), typeof weather.temperature, image.some(({ type }) => type === "image")]`);
  assert.deepEqual(value, ["The sum of 2 and 3 is 5.", "number", true]);

  const missing = await run(client, "files__read_text_file", { path: `${box.workspace}/absent` });
  assert.deepEqual([missing.status, missing.error.code], ["failed", "plugin_error"]);
  assert.match(missing.error.message, /`files`.*ENOENT/);
  assert.match(await box.turnbox("types"), /"files__read_text_file": \{\s+input: \{\s+path: string;/);

  await client.output("search_tools", { query: "echo a message" });
  assert((await client.names()).includes("all__echo"));
  assert.equal((await client.call("all__echo", { message: "hi" })).content[0].text, "Echo: hi");
  assert((await client.call("all__get-tiny-image")).content.some(({ type }) => type === "image"));
});

test("credentials go to the server, and to no script or command", async (t) => {
  const env = { SERVICE_TOKEN: "${HOST_HELD}", REGION: "north-by-west", DB_PASSWORD: "correct horse st", DB: "${DB}" };
  const variables = { HOST_HELD: 'swordfish"1234', OTHER_API_KEY: "unrelated", DB: "pg://me:swordfish@db/x" };
  const client = await new Box(t, { mcp_servers: { all: { ...node(EVERYTHING), env } } }, variables).stdio(FULL);
  const { output } = await run(client, "all__get-env");
  assert.deepEqual([output.SERVICE_TOKEN, output.REGION], ["[redacted]", "north-by-west"]);
  assert.doesNotMatch(JSON.stringify(output), /horse|swordfish/);
  assert.deepEqual([output.HOST_HELD, output.OTHER_API_KEY], [undefined, undefined]);
  const { stdout } = await client.output("shell_exec", { command: "node -p process.env" });
  assert(stdout.includes("PWD") && !stdout.includes("swordfish"));
});

test("a large integer reaches a server, and comes back exact", async (t) => {
  const box = new Box(t);
  box.configure({ mcp_servers: { odd: awkward(box) } });
  const client = await box.stdio(FULL);
  const value = await client.value(`(await actions.run("odd__next", { id: 7n })).output`);
  assert.deepEqual(value, { was: "7", id: "1234567890123456789" });
});

test("a server's tools only read if the operator says so", async (t) => {
  const box = new Box(t);
  box.configure({ mcp_servers: { odd: { ...awkward(box), read_only: ["where"] } } });
  const client = await box.stdio();
  assert.equal((await run(client, "odd__where")).status, "succeeded");
  assert.equal(await client.value(`actions.run("odd__grow").catch(({ code }) => code)`), "permission_denied");
  assert.match(await client.failure("odd__grow"), /^permission_denied/);
  const reader = await box.stdio(["--access", "read-only", "--surface", "all"]);
  assert.deepEqual(
    (await reader.names()).filter((name) => name.startsWith("odd")),
    ["odd__where"],
  );
  assert.deepEqual(await (await box.stdio(["--tools", "odd.where"])).names(), [
    "odd__where",
    "call_tool",
    "read_result",
  ]);
});

test("a server starts when first wanted, outside the workspace, and ends with the host", async (t) => {
  const box = new Box(t);
  box.configure({ mcp_servers: { odd: awkward(box) } });
  const client = await box.stdio(FULL);
  await client.names();
  await client.value(`actions.run("workspace_list")`);
  assert(!box.has("log"));

  const [{ output }] = await Promise.all([run(client, "odd__where"), run(client, "odd__where")]);
  assert.deepEqual([box.text("log"), output.cwd], ["started\n", IS_WINDOWS ? process.env.SystemRoot : "/"]);
  const ids = await client.value(`(await actions.list()).map(({ id }) => id).filter((id) => id.startsWith("odd"))`);
  assert.equal(ids.length, 7);
  assert.match(ids[6], /^odd__odd_name_with_dots_[0-9a-f]{6}$/);
  assert.equal((await run(client, ids[6])).output, "42");
  await run(client, "odd__grow");
  await until(async () => !(await client.call("odd__grown")).isError);

  process.kill(client.transport.pid, "SIGKILL");
  await until(() => !isRunning(output.pid));
});

test("a server that fails, hangs or dies costs one receipt", async (t) => {
  const box = new Box(t);
  box.configure({
    mcp_servers: {
      odd: { ...awkward(box), timeout: "8s" },
      absent: { command: "no-such-program" },
      broken: node("-e", "console.error('bad licence'); process.exit(7)"),
      unset: { ...awkward(box), env: { A: "${NOT_SET}" } },
    },
  });
  const client = await box.stdio(FULL);
  const failure = async (id) => Object.values((await run(client, id)).error).join(": ");
  assert.match(await failure("odd__fail"), /^plugin_error: .*the widget is locked/);
  assert.match(await failure("odd__hang"), /^timeout: /);
  await until(() => box.text("log").includes("cancelled"));
  assert.match(await failure("odd__die"), /^unavailable: .*status 3, and said: out of widgets/);
  assert.equal((await run(client, "odd__where")).status, "succeeded");

  const { tools, warnings } = await client.output("search_tools", { query: "where" });
  assert.equal(tools[0].name, "odd__where");
  assert.match(warnings.join("\n"), /no program `no-such-program`.*\n.*status 7.*bad licence.*\n.*NOT_SET is not set/);
  assert.match(await client.failure("broken__any"), /^unavailable: .*bad licence/);
});

test("a server over HTTP is reached again after it restarts", async (t) => {
  const port = await freePort();
  const box = new Box(t, { mcp_servers: { far: { url: `http://127.0.0.1:${port}/mcp` } } });
  const start = () => box.start(process.execPath, [EVERYTHING, "streamableHttp"], { PORT: port });
  const client = await box.stdio(FULL);
  const echoes = async () => !(await client.call("far__echo", { message: "hi" })).isError;

  const first = start();
  await until(echoes);
  first.kill();
  await first.exited;
  assert.match(await client.failure("far__echo", { message: "hi" }), /^unavailable: /);
  start();
  await until(echoes);
});

test("turnbox mounts turnbox, with a token that the script never sees", async (t) => {
  const far = new Box(t);
  far.put("a.txt", "from afar");
  const [{ url }, token] = [await far.serve("--workspace", far.workspace), await far.turnbox("token", "new", "a")];
  const mount = (variable) => ({ url, headers: { Authorization: `Bearer \${${variable}}` }, read_only: true });
  const near = new Box(t, { mcp_servers: { far: mount("RIGHT"), shut: mount("WRONG") } }, { RIGHT: token, WRONG: "x" });
  const client = await near.stdio();
  assert.equal((await run(client, "far__workspace_read", { path: "a.txt" })).output.text, "from afar");
  assert.match(await client.failure("shut__workspace_read"), /^unavailable: .*credentials/);
});

test("nothing that an agent could have written is started", ONLY_UNIX, async (t) => {
  const box = new Box(t, {
    mcp_servers: { own: { command: "own-server" }, inner: { command: "sh", args: ["-c", "own-server"] } },
  });
  box.put("bin/own-server", `#!/bin/sh\ntouch ${box.workspace}/ran`);
  fs.chmodSync(path.join(box.workspace, "bin/own-server"), 0o755);
  box.options.env.PATH = `${box.workspace}/bin:${process.env.PATH}`;
  const { warnings } = await (await box.stdio()).output("search_tools", { query: "any" });
  assert.match(warnings.join("\n"), /status 127.*\n.*own-server is inside a workspace/);
  await box.turnbox("types");
  assert(!box.has("ran"));
});

test("nor is a script in a workspace, whatever would run it", async (t) => {
  const node = (...args) => ({ command: process.execPath, args });
  const servers = { first: node("${OWN}/server"), later: node("--no-warnings", "${OWN}/server.js") };
  const box = new Box(t, { mcp_servers: servers });
  box.options.env.OWN = box.workspace;
  const { warnings } = await (await box.stdio()).output("search_tools", { query: "any" });
  assert.match(warnings.join("\n"), /server is inside a workspace.*\n.*server.js is inside a workspace/);
});

test("a server goes on starting when its caller gives up", ONLY_UNIX, async (t) => {
  const box = new Box(t);
  const { command, args } = awkward(box);
  const slowly = `echo >> "${box.workspace}/tries"; until [ -e "${box.workspace}/go" ]; do sleep 0.02; done; exec "$@"`;
  box.configure({ mcp_servers: { odd: { command: "sh", args: ["-c", slowly, "sh", command, ...args] } } });
  const [client, stop] = [await box.stdio(FULL), new AbortController()];
  const call = client.call("odd__where", {}, { signal: stop.signal });
  await until(() => box.has("tries"));
  stop.abort();
  await assert.rejects(call);
  await client.names();
  box.put("go", "");
  await client.output("odd__where");
  assert.equal(box.text("tries"), "\n");
});
