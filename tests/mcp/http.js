import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";

import { Box, IS_WINDOWS, isRunning, LINGER, ONLY_UNIX, until } from "./harness.js";

const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "t", version: "1" } };
const HANDSHAKE = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params });
const PING = JSON.stringify({ jsonrpc: "2.0", id: 2, method: "ping" });

function post(url, token, body = HANDSHAKE, more = {}) {
  const headers = { "content-type": "application/json", accept: "application/json, text/event-stream", ...more };
  if (token) headers.authorization = `Bearer ${token}`;
  return new Promise((resolve, reject) => {
    const answered = async (reply) => resolve({ status: reply.statusCode, ...reply.headers, body: await text(reply) });
    http.request(url, { method: "POST", headers }, answered).on("error", reject).end(body);
  });
}

test("a token acts as its own agent, and only its hash is kept", async (t) => {
  const box = new Box(t);
  const { workspace } = box;
  box.configure({ agents: { reader: { workspace, access: "read-only" }, writer: { workspace } } });
  const { url } = await box.serve();
  const tokens = [await box.turnbox("token", "new", "reader"), await box.turnbox("token", "new", "writer")];
  const [reader, writer] = await Promise.all(tokens.map((token) => box.http(url, token)));
  const write = { path: "a.txt", content: "one" };
  assert.match(await reader.failure("workspace_write", write), /^permission_denied/);
  await writer.output("workspace_write", write);
  assert.equal(await reader.value(`fs.read("a.txt")`), "one");

  const session = { "mcp-session-id": writer.transport.sessionId };
  assert.equal((await post(url, tokens[0], PING, session)).status, 404);
  assert.equal((await post(url, tokens[1], PING, session)).status, 200);
  for (const file of fs.globSync("**/*", { cwd: box.home }).map((name) => path.join(box.home, name))) {
    const stored = file + (fs.statSync(file).isFile() ? fs.readFileSync(file, "latin1") : "");
    assert(!tokens.some((token) => stored.includes(token.slice(4))), file);
  }
  assert.match(await box.turnbox("token", "list"), /reader\n.*writer$/);
});

test("a token stops working when it is replaced or revoked, and its commands end", async (t) => {
  const box = new Box(t);
  const { url } = await box.serve("--access", "full", "--workspace", box.workspace);
  const [old, token] = [await box.turnbox("token", "new", "a"), await box.turnbox("token", "new", "a")];
  for (const wrong of [undefined, old, "tbx_0", "../../config"]) {
    const reply = await post(url, wrong);
    assert.deepEqual([reply.status, reply["www-authenticate"]], [401, "Bearer"]);
  }
  (await box.http(url, token)).call("shell_exec", LINGER).catch(() => {});
  const pid = await box.pid();
  await box.turnbox("token", "revoke", "a");
  assert.equal((await post(url, token)).status, 401);
  await until(() => !isRunning(pid));
});

test("Host and Origin must be ours, or be allowed", async (t) => {
  const box = new Box(t, { serve: { allowed_hosts: ["box.example"], allowed_origins: ["https://app.example:443"] } });
  const [{ url }, token] = [await box.serve(), await box.turnbox("token", "new", "a")];
  for (const [headers, status] of [
    [{ host: "evil.example" }, 403],
    [{ origin: "http://evil.example" }, 403],
    [{ origin: "http://localhost.evil.example" }, 403],
    [{ origin: "null" }, 403],
    [{ host: "box.example" }, 200],
    [{ origin: "https://app.example" }, 200],
    [{ origin: "http://localhost:3000" }, 200],
  ]) {
    assert.equal((await post(url, token, HANDSHAKE, headers)).status, status, JSON.stringify(headers));
  }
  assert.deepEqual(await (await fetch(new URL("/health", url))).json(), { status: "ok" });
  assert.equal((await fetch(new URL("/other", url))).status, 404);
});

test("bodies, sessions and requests are limited", async (t) => {
  const box = new Box(t, { serve: { max_body: "2KiB", max_sessions: 2, requests_per_second: 30 } });
  const [{ url }, token] = [await box.serve(), await box.turnbox("token", "new", "a")];
  assert.equal((await post(url, token, HANDSHAKE.padEnd(2049))).status, 413);
  assert.equal((await post(url, token, HANDSHAKE.padEnd(2049), { "transfer-encoding": "chunked" })).status, 413);
  assert.equal((await post(url, token, HANDSHAKE.padEnd(2048))).status, 200);
  const second = await box.http(url, token);
  assert.match((await post(url, token)).body, /max_sessions/);
  await second.transport.terminateSession();
  await until(async () => (await post(url, token)).status === 200);

  await until(async () => {
    const replies = await Promise.all(Array.from({ length: 60 }, () => post(url, token, PING)));
    return replies.some((reply) => reply.status === 429 && reply["retry-after"] && /30 requests/.test(reply.body));
  });
  assert.notEqual((await post(url, await box.turnbox("token", "new", "b"), PING)).status, 429);
});

test("closing a session ends its turn, and no other", async (t) => {
  const box = new Box(t);
  const { url } = await box.serve("--access", "full", "--workspace", box.workspace);
  const token = await box.turnbox("token", "new", "a");
  const [leaving, staying] = [await box.http(url, token), await box.http(url, token)];
  const { job_id } = await staying.output("shell_exec", { command: "sleep 600", block_budget_sec: 0 });
  leaving.call("shell_exec", LINGER).catch(() => {});
  const pid = await box.pid();
  await leaving.transport.terminateSession();
  await until(() => !isRunning(pid));
  assert.equal((await staying.output("shell_job", { job_id })).status, "running");
});

test("a turn that nobody comes back to is ended", async (t) => {
  const box = new Box(t, { serve: { idle_timeout: "1s" } });
  const client = await box.over("http", ["--access", "full"], { version: "2026-07-28" });
  await client.output("shell_exec", { ...LINGER, block_budget_sec: IS_WINDOWS ? 10 : 0.2 });
  const pid = await box.pid();
  await until(() => !isRunning(pid));
});

test("shutdown lets short calls end, stops the rest, and leaves nothing running", ONLY_UNIX, async (t) => {
  const box = new Box(t, { serve: { shutdown_grace: "3s" } });
  const server = await box.serve("--access", "full", "--workspace", box.workspace);
  const client = await box.http(server.url, await box.turnbox("token", "new", "a"));
  const long = client.failure("shell_exec", LINGER);
  const short = client.output("shell_exec", {
    command: "touch begun; until [ -e go ]; do sleep 0.02; done; echo done",
  });
  const pid = await box.pid();
  await until(() => box.has("begun"));
  server.kill("SIGTERM");
  await until(() => fetch(new URL("/health", server.url)).then(({ ok }) => !ok, Boolean));
  box.put("go", "");
  assert.equal((await short).stdout, "done\n");
  assert.match(await long, /^cancelled: turnbox is shutting down/);
  assert.deepEqual(await server.exited, [0, null]);
  assert(!isRunning(pid));
});

test("on a full server, an agent's idle session gives way to another agent", async (t) => {
  const box = new Box(t, { serve: { max_sessions: 2 } });
  const [{ url }, greedy] = [await box.serve(), await box.turnbox("token", "new", "a")];
  const [first, second] = [await post(url, greedy), await post(url, greedy)];
  assert.equal((await post(url, await box.turnbox("token", "new", "b"))).status, 200);
  const ping = async (reply) => (await post(url, greedy, PING, { "mcp-session-id": reply["mcp-session-id"] })).status;
  assert.deepEqual([await ping(first), await ping(second)], [404, 200]);
});

test("each turn has the agent's settings as they are then", async (t) => {
  const box = new Box(t);
  const client = await box.over("http", []);
  await client.output("write_file", { path: "a.txt", content: "" });
  box.configure({ agents: { default: { access: "read-only" } } });
  await client.output("finish", { summary: "Done." });
  assert.match(await client.failure("write_file", { path: "a.txt", content: "" }), /^permission_denied/);
});
