import assert from "node:assert/strict";
import { test } from "node:test";

import { Box, until, VERSIONS } from "./harness.js";

const FOUND = [
  "workspace_history",
  "workspace_undo",
  "workspace_recovery_status",
  "shell_job",
  "shell_output",
  "workspace_document_read",
];

const holds = (names, wanted) => wanted.filter((name) => names.includes(name));

test("every schema is flat, and every tool says honestly what it may do", async (t) => {
  const { tools } = await (await new Box(t).stdio(["--surface", "all"])).listTools();
  for (const { name, inputSchema, annotations } of tools) {
    assert.match(name, /^[\w-]{1,64}$/);
    assert.equal(inputSchema.type, "object");
    assert.doesNotMatch(JSON.stringify(inputSchema), /"(oneOf|anyOf|allOf|\$ref|format)":|"type":\[/, name);
    assert.equal(typeof annotations.readOnlyHint, "boolean");
  }
  const tool = (wanted) => tools.find(({ name }) => name === wanted);
  assert.deepEqual(tool("run_code").inputSchema.properties.mode.enum, ["apply", "atomic", "dry_run"]);
  for (const name of ["workspace_read", "search_files", "shell_output", "search_tools", "echo_plugin"]) {
    assert.deepEqual([tool(name).annotations.readOnlyHint, tool(name).annotations.destructiveHint], [true, false]);
  }
  for (const name of ["run_code", "workspace_write", "apply_patch", "shell_exec", "shell_job", "process_kill"]) {
    assert.deepEqual([tool(name).annotations.readOnlyHint, tool(name).annotations.destructiveHint], [false, true]);
  }
});

test("run_code's description is short, true to the limits and the SDK, and its example runs", async (t) => {
  const box = new Box(t);
  box.put("orders.csv", "id,days\n1,45\n2,3\n");
  const client = await box.stdio(["--max-calls", "7"]);
  const { description } = (await client.listTools()).tools.find(({ name }) => name === "run_code");
  assert(description.length < 3000, `${description.length} characters`);
  assert.match(description, /7 SDK calls and 30s/);
  const { value } = await client.output("run_code", { code: description.split("Example:\n")[1] });
  assert.deepEqual(value, { late: 1 });

  const named = [...description.split("Example:")[0].matchAll(/^(\w+)\.(.*)$/gm)].flatMap(([, space, rest]) =>
    [...rest.matchAll(/(?:^|; )(\w+)\(/g)].map(([, method]) => [space, method]),
  );
  const code = `import * as sdk from "@arg/sdk"; input.filter(([space, method]) => !sdk[space][method])`;
  assert(named.length > 20);
  assert.deepEqual((await client.output("run_code", { code, input: named })).value, []);
});

test("only what the grant could allow is listed or found", async (t) => {
  const box = new Box(t);
  const some = ["run_code", "workspace_read", "workspace_write", "shell_exec", "server_start"];
  for (const [flags, wanted] of [
    [[], some],
    [["--access", "read-only"], some.slice(0, 2)],
    [["--plan", "--access", "full"], some.slice(0, 2)],
    [["--no-code"], some.slice(0, 3)],
    [["--no-servers"], some.slice(0, 4)],
    [["--no-workspace"], some.slice(0, 1)],
  ]) {
    const client = await box.stdio(["--surface", "all", ...flags]);
    assert.deepEqual(holds(await client.names(), some), wanted, flags.join(" "));
    const { tools, more = [] } = await client.output("search_tools", { query: "" });
    assert.deepEqual(holds([...tools.map(({ name }) => name), ...more], some), wanted);
  }
  const restricted = await box.stdio(["--tools", "read_file,workspace_undo"]);
  assert.deepEqual(await restricted.names(), ["workspace_read", "workspace_undo", "call_tool", "read_result"]);
  assert.match(await restricted.failure("call_tool", { name: "workspace_list" }), /^permission_denied/);
});

test("a compact surface has few tools, and any other can still be called", async (t) => {
  const client = await new Box(t, { agents: { default: { surface: "compact" } } }).stdio();
  const names = await client.names();
  assert(names.length <= 11 && names.includes("search_tools") && !names.includes("apply_patch"), names.join());
  assert.deepEqual((await client.output("workspace_history")).changes, []);
  await client.output("arc_search_tools", { query: "apply a diff" });
  assert((await client.names()).includes("apply_patch"));
});

test("a search puts the tool that was meant first", async (t) => {
  const client = await new Box(t).stdio();
  for (const [query, wanted] of [
    ["undo my last change", "workspace_undo"],
    ["read a pdf", "workspace_document_read"],
    ["grep", "search_files"],
    ["revert", "workspace_undo"],
    ["history of changes", "workspace_history"],
    ["is recovery blocking writes", "workspace_recovery_status"],
    ["status of a shell job", "shell_job"],
    ["page through a command's output", "shell_output"],
    ["start a preview server", "server_start"],
    ["run_bash", "shell_exec"],
    ["echo", "echo_plugin"],
  ]) {
    const [best] = (await client.output("search_tools", { query })).tools;
    assert.deepEqual([best.name, best.input_schema.type], [wanted, "object"], query);
  }
  assert.deepEqual((await client.output("search_tools", { query: "xylophone" })).tools, []);
});

for (const transport of ["stdio", "http"]) {
  test(`with no handshake the list is fixed, and call_tool reaches the rest: ${transport}`, async (t) => {
    const client = await new Box(t).over(transport, [], { version: VERSIONS[1] });
    const before = await client.names();
    await client.output("search_tools", { query: "history undo" });
    assert.deepEqual(
      await client.output("call_tool", { name: "workspace_history", input: '{"limit": "1"}' }),
      await client.output("workspace_history"),
    );
    assert.deepEqual(await client.names(), before);
  });

  test(`a found tool is listed until three turns go by without it: ${transport}`, async (t) => {
    const client = await new Box(t).over(transport, ["--access", "full"]);
    const finish = () => client.output("finish", { summary: "Done." });
    assert.deepEqual(holds(await client.names(), [...FOUND, "echo_plugin", "write_file"]), []);

    await client.output("search_tools", { query: "history undo" });
    await until(() => client.lists.at(-1)?.includes("workspace_undo"));
    await finish();
    await client.output("workspace_history");
    await finish();
    await finish();
    assert.deepEqual(holds(await client.names(), FOUND), ["workspace_history", "workspace_undo"]);
    await finish();
    await until(() => !client.lists.at(-1).includes("workspace_undo"));
    assert.deepEqual(holds(await client.names(), FOUND), ["workspace_history"]);
    await finish();
    assert.deepEqual(holds(await client.names(), FOUND), []);

    await client.output("shell_exec", { command: "sleep 600", block_budget_sec: 0 });
    assert.deepEqual(holds(await client.names(), FOUND), ["shell_job", "shell_output"]);
  });
}

test("a client hears at its next call that a listed plugin has gone", async (t) => {
  const box = new Box(t);
  const client = await box.stdio(["--surface", "all"]);
  assert((await client.names()).includes("echo_plugin"));
  await box.turnbox("plugin", "remove", "echo_plugin");
  await client.output("get_workspace");
  await until(() => client.lists.at(-1)?.includes("echo_plugin") === false);
});
