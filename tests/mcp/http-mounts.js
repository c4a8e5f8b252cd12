// Mounted servers that behave as real ones over HTTP have been seen to.

import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";
import { test } from "node:test";

import { Box } from "./harness.js";

const say = (text) => ({ type: "text", text });
const LINK = { type: "resource_link", uri: "notes://1", name: "one" };

/** `tools` gives a result, or a status and headers. Only `/mcp/` serves, and `/mcp` leads there. */
async function mounted(t, tools, { isStateless = false, isJson = false } = {}) {
  const seen = { handshakes: 0 };
  const capabilities = { tools: {}, resources: {} };
  const methods = {
    initialize: () =>
      !isStateless &&
      ++seen.handshakes && { protocolVersion: "2025-11-25", capabilities, serverInfo: { name: "s", version: "1" } },
    "server/discover": () => ({ supportedVersions: ["2026-07-28"], capabilities, ttlMs: 0, cacheScope: "private" }),
    "tools/list": () => ({
      tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" } })),
      nextCursor: "stuck",
    }),
    "tools/call": (params) => tools[params.name](params),
    "resources/read": ({ uri }) => ({ contents: [{ uri, text: "the note" }] }),
  };
  const server = http.createServer(async (request, response) => {
    if (request.url !== "/mcp/") return response.writeHead(307, { location: "/mcp/" }).end();
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method, params } = await json(request);
    if (id === undefined) return response.writeHead(202).end();
    const result = methods[method]?.(params);
    if (Array.isArray(result)) return response.writeHead(...result).end();
    const answer = result
      ? { result: { resultType: "complete", ...result } }
      : { error: { code: -32601, message: "No." } };
    const text = JSON.stringify({ jsonrpc: "2.0", id, ...answer }).replace('"NaN"', "NaN");
    response.writeHead(200, { "content-type": isJson ? "application/json" : "text/event-stream" });
    response.end(isJson ? text : `data: ${text}\n\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}/mcp`;
  const box = new Box(t, { mcp_servers: { s: { url, read_only: true, timeout: "20s" } } }, { NO_PROXY: "*" });
  return Object.assign(await box.stdio(), { seen });
}

test("one refused request costs one call, and says when to try again", async (t) => {
  const client = await mounted(t, {
    busy: () => [429, { "retry-after": "7" }],
    down: () => [503, { "retry-after": "9" }],
    locked: () => [401, { "www-authenticate": "Bearer" }],
  });
  assert.match(await client.failure("s__busy"), /^busy: .* in 7 s/);
  assert.match(await client.failure("s__down"), /status 503.* in 9 s/);
  assert.match(await client.failure("s__locked"), /credentials/);
  assert.equal(client.seen.handshakes, 1);
});

test("an odd reply is mended, or fails only its own call", async (t) => {
  const tools = {
    cut: () => ({ content: [say("half \ud83d"), { type: "video" }] }),
    nan: () => ({ content: [], structuredContent: { a: "NaN" } }),
  };
  for (const isJson of [false, true]) {
    const client = await mounted(t, tools, { isJson });
    assert.match(await client.failure("s__nan"), /broke the protocol: This is not JSON/);
    assert.equal((await client.call("s__cut")).content[0].text, 'half \ufffd\n{"type":"video"}');
    assert.equal(client.seen.handshakes, 1);
  }
});

test("content that comes with structured content is kept, unless it only repeats that", async (t) => {
  const client = await mounted(t, {
    same: () => ({ structuredContent: { result: [1, 2] }, content: [say("1"), say("2"), say('{"result": [1, 2]}')] }),
    more: () => ({ structuredContent: { rows: 2 }, content: [say("The cache is stale.")] }),
  });
  assert.deepEqual(await client.output("s__same"), { result: [1, 2] });
  assert.deepEqual(await client.output("s__more"), { rows: 2, _content: [say("The cache is stale.")] });
});

test("a resource can be read once a result has linked to it", async (t) => {
  const client = await mounted(t, { link: () => ({ content: [LINK] }) });
  await assert.rejects(client.readResource({ uri: LINK.uri }), /No recent result/);
  assert.deepEqual((await client.call("s__link")).content, [LINK]);
  assert.equal((await client.readResource({ uri: LINK.uri })).contents[0].text, "the note");
  assert.match(await client.failure("s__read_linked_resource", { uri: "notes://2" }), /^not_found/);
});

test("a server with no handshake is listed again, and called again when it asks", async (t) => {
  const tools = {
    slow: ({ requestState: state = "" }) =>
      state.length < 2 ? { resultType: "input_required", requestState: `${state}x` } : { content: [say(state)] },
  };
  const client = await mounted(t, tools, { isStateless: true });
  assert.equal((await client.call("s__slow")).content[0].text, "xx");
  tools.sprouted = () => ({ content: [] });
  assert.equal((await client.output("search_tools", { query: "sprouted" })).tools[0].name, "s__sprouted");
});
