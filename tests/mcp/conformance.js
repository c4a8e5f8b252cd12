// The suite's other scenarios need features that turnbox does not offer, or tools made for the suite.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import path from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import { Box, ONLY_UNIX, MODULES, TURNBOX } from "./harness.js";

async function passes(box, ...words) {
  const suite = path.join(MODULES, "conformance/dist/index.js");
  const { stdout, stderr } = await promisify(execFile)(process.execPath, [suite, ...words], box.options);
  assert.match(stdout + stderr, /Passed: ([1-9]\d*)\/\1, 0 failed/);
}

test("as a server", async (t) => {
  const box = new Box(t);
  const [{ url }, token] = [await box.serve(), await box.turnbox("token", "new", "a")];
  // The suite cannot send a token, so this adds one and changes nothing else.
  const relay = http.createServer((request, response) => {
    const options = { method: request.method, headers: { ...request.headers, authorization: `Bearer ${token}` } };
    const onward = http.request(url, options, (reply) => {
      response.writeHead(reply.statusCode, reply.headers).flushHeaders();
      reply.pipe(response);
    });
    request.pipe(onward.on("error", () => response.destroy()));
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  t.after(() => relay.close().closeAllConnections());

  for (const scenario of [
    "server-initialize",
    "ping",
    "tools-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
  ]) {
    await passes(box, "server", "--url", `http://127.0.0.1:${relay.address().port}/mcp`, "--scenario", scenario);
  }
});

test("as a client", ONLY_UNIX, async (t) => {
  const box = new Box(t, { mcp_servers: { suite: { url: "${SUITE}", read_only: true } } });
  for (const [scenario, words] of [
    ["initialize", "tools"],
    ["tools_call", `call suite.add_numbers '{"a": 1, "b": 2}'`],
    ["sse-retry", "call suite.test_reconnection"],
  ]) {
    box.put("client.sh", `SUITE="$1" exec '${TURNBOX}' ${words}`);
    await passes(box, "client", "--command", "sh client.sh", "--scenario", scenario);
  }
});
