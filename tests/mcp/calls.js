import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { text } from "node:stream/consumers";
import { describe, test } from "node:test";

import { Box, isRunning, LINGER, TOUCH, TURNBOX, until, VERSIONS } from "./harness.js";

for (const [transport, version] of ["stdio", "http"].flatMap((kind) => VERSIONS.map((version) => [kind, version]))) {
  describe(`${transport}, ${version}`, () => {
    test("results match their schemas, and failures are tool errors", async (t) => {
      const box = new Box(t);
      const client = await box.over(transport, ["--surface", "all", "--access", "full"], { version });
      // The client checks each result against the schema that it has been given.
      await client.listTools();
      const { sha256, change_id } = await client.output("workspace_write", { path: "a.txt", content: "one\n" });
      const read = await client.call("read_file", { path: "a.txt" });
      assert.equal(read.structuredContent.sha256, sha256);
      assert.deepEqual(JSON.parse(read.content[0].text), read.structuredContent);
      for (const [name, input] of Object.entries({
        workspace_list: {},
        workspace_read: { path: "a.txt" },
        workspace_search: { query: "ONE" },
        workspace_history: {},
        workspace_recovery_status: {},
        shell_exec: { command: "cat a.txt" },
        exec: { command: "true", background: true },
        process_list: {},
        search_tools: { query: "undo" },
        describe_tool: { name: "exec" },
        workspace_undo: { change_id },
      })) {
        await client.output(name, input);
      }

      const ran = await client.call("run_code", { code: "console.log('hi'); input.n + 1", input: { n: 1 } });
      assert.equal(ran.content[0].text, '{"ok":true,"value":2,"logs":[{"level":"log","text":"hi"}]}');
      const threw = await client.call("run_code", { code: "\ninput.x.y", input: {} });
      assert.deepEqual([threw.isError, threw.structuredContent.error.line], [true, 2]);
      assert.match(await client.failure("workspace_read", { path: "a.txt" }), /^not_found: /);
      assert.match(await client.failure("workspace_read", { pth: "a" }), /^bad_request: .*`path`/);
      assert.match(await client.failure("workspace_raed"), /Did you mean `workspace_read`/);
    });

    test("a long call reports progress, and cancelling it kills its command", async (t) => {
      const box = new Box(t);
      const client = await box.over(transport, ["--access", "full"], { version });
      const [stop, beats] = [new AbortController(), []];
      const onprogress = ({ progress }) => beats.push(progress);
      const call = client.call("shell_exec", LINGER, { signal: stop.signal, onprogress });
      const pid = await box.pid();
      await until(() => beats.length >= 2);
      assert(beats[1] > beats[0]);
      stop.abort();
      await assert.rejects(call);
      await until(() => !isRunning(pid));
    });

    test("cancelling an endless script frees its slot", async (t) => {
      const box = new Box(t, { limits: { concurrent_runs: 1, timeout: "1h" } });
      const client = await box.over(transport, [], { version });
      const stop = new AbortController();
      const code = `import { fs } from "@arg/sdk"; await fs.write("begun", ""); for (;;);`;
      const call = client.call("run_code", { code }, { signal: stop.signal });
      await until(() => box.has("begun"));
      stop.abort();
      await assert.rejects(call);
      assert.equal(await client.value("1"), 1);
    });

    test("approvals and questions go to the person", async (t) => {
      const [box, asked, answers] = [new Box(t), [], []];
      const person = ({ message }) => (asked.push(message), answers.shift());
      const client = await box.over(transport, [], { version, person });
      const touch = (name) => ({ command: `${TOUCH} ${name}` });

      answers.push({ action: "decline" }, { action: "cancel" }, { action: "accept", content: {} });
      assert.match(await client.failure("shell_exec", touch("no")), /^permission_denied: .*said no/);
      assert.match(await client.failure("shell_exec", touch("no")), /^permission_denied/);
      await client.output("shell_exec", touch("yes"));
      assert.deepEqual([box.has("no"), box.has("yes")], [false, true]);
      assert.match(asked[2], /shell_exec.*\nNo rule allows it.*\n {2}command: \S+ yes/);

      answers.push({ action: "accept", content: { always: true } });
      await client.output("shell_exec", touch("always"));
      await client.output("shell_exec", touch("always"));
      assert.equal(asked.length, 4);

      answers.push(...["blue", "red"].map((answer) => ({ action: "accept", content: { answer } })));
      assert.deepEqual(await client.output("clarify", { question: "Which colour?" }), { answer: "blue" });
      assert.equal(asked[4], "Which colour?");
      assert.equal(await client.value(`(await actions.run("clarify", { question: "And?" })).output.answer`), "red");
    });

    test("a client that cannot ask is told how to get more", async (t) => {
      const client = await new Box(t).over(transport, [], { version });
      assert.match(await client.failure("shell_exec", { command: "true" }), /^permission_denied: .*--access full/);
      assert.match(await client.failure("clarify", { question: "Which?" }), /^unavailable: There is nobody to ask/);
    });

    test("finish ends the turn and its jobs, and the next call starts another", async (t) => {
      const box = new Box(t);
      const client = await box.over(transport, ["--access", "full"], { version });
      await client.output("shell_exec", { ...LINGER, block_budget_sec: 0 });
      const pid = await box.pid();
      await client.output("finish", { summary: "Done." });
      assert(!isRunning(pid));
      assert.equal(await client.value("2"), 2);
    });
  });
}

test("disconnecting ends the turn", async (t) => {
  const box = new Box(t);
  const client = await box.stdio(["--access", "full"]);
  client.call("shell_exec", LINGER).catch(() => {});
  const pid = await box.pid();
  await client.close();
  await until(() => !isRunning(pid));
});

test("the handshake is answered while the isolate cannot be compiled yet", async (t) => {
  const box = new Box(t);
  box.options.env.TURNBOX_CACHE = path.join(box.home, "cache");
  const server = box.start(TURNBOX, ["mcp"]);
  const params = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "t", version: "1" } };
  server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params })}\n`);
  const [reply] = await once(server.stdout, "data");
  assert.equal(JSON.parse(reply).result.serverInfo.name, "turnbox");
  const compiled = fs.globSync("cache/compiled/*.cwasm", { cwd: box.home });
  assert.deepEqual(compiled, []);
});

test("only protocol reaches standard output, whatever comes in or is printed", async (t) => {
  const server = new Box(t).start(TURNBOX, ["mcp", "--access", "full"]);
  const params = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "t", version: "1" } };
  const call = (id, name, input) => ({ id, method: "tools/call", params: { name, arguments: input } });
  const messages = [
    { id: 1, method: "initialize", params },
    { method: "notifications/initialized" },
    call(2, "shell_exec", { command: "echo out; echo err >&2" }),
    call(3, "workspace_list", {}),
  ].map((message) => JSON.stringify({ jsonrpc: "2.0", ...message }));
  server.stdin.end([...messages.slice(0, 3), "{ not json", "", messages[3], ""].join("\r\n"));
  const replies = (await text(server.stdout)).trim().split("\n").map(JSON.parse);
  assert(replies.every(({ jsonrpc }) => jsonrpc === "2.0"));
  assert.deepEqual(replies.flatMap(({ id, result }) => (result ? [id] : [])).sort(), [1, 2, 3]);
  assert.deepEqual(await server.exited, [0, null]);
});
