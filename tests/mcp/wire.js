// What a client's library would hide: odd bytes on the wire, and odd environments.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";

import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

import { Box, ONLY_UNIX, TURNBOX } from "./harness.js";

const call = (id, input) =>
  `{"jsonrpc":"2.0","id":${id},"method":"tools/call","params":{"name":"run_code","arguments":{"code":"String(input)","input":${input}}}}`;
const HELLO = JSON.stringify({
  jsonrpc: "2.0",
  id: 0,
  method: "initialize",
  params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "test", version: "1" } },
});

test("a message that is odd, or is not JSON, is answered and ends nothing", async (t) => {
  const server = new Box(t).start(TURNBOX, ["mcp"]);
  const answers = createInterface(server.stdout)[Symbol.asyncIterator]();
  const ask = async (line) => {
    server.stdin.write(Buffer.from(`${line}\n`, "latin1"));
    const { id = null, result, error } = JSON.parse((await answers.next()).value);
    return [id, error?.code ?? result.structuredContent?.value];
  };
  assert.deepEqual(await ask("hello"), [null, -32700]);
  assert.deepEqual(await ask(HELLO), [0, undefined]);
  assert.deepEqual(await ask(call(1, '"a\\ud83d"')), [1, "a\ufffd"]);
  assert.deepEqual(await ask(call(2, '"caf\xe9"')), [2, -32700]);
  assert.deepEqual(await ask(call(3, "1e999")), [3, "Infinity"]);
  assert.deepEqual(await ask(call(4, `${"[".repeat(130)}7${"]".repeat(130)}`)), [4, "7"]);
  assert.deepEqual(await ask('{"id":5,"method":"ping"}'), [5, -32600]);
  assert.deepEqual(await ask('{"jsonrpc":"2.0","id":6,"method":"ping","params":{"a":1e999}}'), [6, -32700]);
  assert.deepEqual(await ask(`[${call(7, 1)}]`), [null, -32600]);
  assert.deepEqual(await ask('{"jsonrpc":"2.0","id":8,"method":"tools/call","params":[]}'), [8, -32600]);
  assert.deepEqual(await ask(call(9, "NaN")), [9, -32700]);
  server.stdin.end("cut off");
  assert.equal(JSON.parse((await answers.next()).value).error.code, -32700);
});

test("a client with a bare environment gets its state folder and the login shell's PATH", ONLY_UNIX, async (t) => {
  const box = new Box(t);
  const user = path.join(box.workspace, "../user");
  fs.mkdirSync(user);
  fs.writeFileSync(path.join(user, ".bash_profile"), "echo Welcome; PATH=/from/profile:$PATH\n");
  const env = { HOME: user, SHELL: "/bin/bash", PATH: "/own:/usr/bin:/bin", TERM: undefined };
  const args = ["mcp", "--access", "full", "--home", "~/../home"];
  const client = await box.connect(new StdioClientTransport({ command: TURNBOX, args, cwd: box.workspace, env }), {});
  const folders = (await client.output("shell_exec", { command: "printenv PATH" })).stdout.split(":");
  assert(folders.includes("/from/profile") && folders.includes("/own"), folders.join());
  assert.match(await box.turnbox("audit"), /allowed +shell_exec +printenv PATH/);
});

test("a question that is closed is not one that was refused", async (t) => {
  for (const [action, words] of [
    ["decline", /said no/],
    ["cancel", /closed without an answer/],
  ]) {
    const client = await new Box(t).stdio([], { person: () => ({ action }) });
    assert.match(await client.failure("shell_exec", { command: "true" }), words);
  }
});
