// OAuth for a mounted server, against the official SDK's own.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { test } from "node:test";

import { DemoInMemoryAuthProvider } from "@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js";
import { InvalidGrantError, InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { getOAuthProtectedResourceMetadataUrl, mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

import { Box, IS_WINDOWS, TURNBOX, freePort, until } from "./harness.js";

/** Takes each refresh token once. */
class Provider extends DemoInMemoryAuthProvider {
  access = new Set();
  refresh = new Set();
  issued = 0;

  issue() {
    const [access_token, refresh_token] = [randomUUID(), randomUUID()];
    this.access.add(access_token);
    this.refresh.add(refresh_token);
    this.issued++;
    return { access_token, refresh_token, token_type: "bearer", expires_in: 3600 };
  }

  async exchangeAuthorizationCode(...given) {
    await super.exchangeAuthorizationCode(...given);
    return this.issue();
  }

  async exchangeRefreshToken(_, token) {
    if (!this.refresh.delete(token)) throw new InvalidGrantError("It has been used.");
    return this.issue();
  }

  async verifyAccessToken(token) {
    if (!this.access.has(token)) throw new InvalidTokenError("It has expired.");
    return { token, clientId: "", scopes: [], expiresAt: Date.now() / 1000 + 60 };
  }
}

async function hosted(t, oauth) {
  const app = createMcpExpressApp();
  const server = http.createServer(app);
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const url = new URL(`http://127.0.0.1:${server.address().port}/mcp`);
  const provider = new Provider((resource) => `${resource}` === `${url}`);
  app.use(mcpAuthRouter({ provider, issuerUrl: new URL(url.origin), resourceServerUrl: url }));
  const guard = requireBearerAuth({
    verifier: provider,
    resourceMetadataUrl: getOAuthProtectedResourceMetadataUrl(url),
  });
  app.post("/mcp", guard, async (request, response) => {
    const [mcp, transport] = [new McpServer({ name: "s", version: "1" }), new StreamableHTTPServerTransport({})];
    mcp.registerTool("who", {}, () => ({ content: [{ type: "text", text: `you are ${request.auth.token}` }] }));
    await mcp.connect(transport);
    await transport.handleRequest(request, response, request.body);
  });
  return { provider, url, box: new Box(t, { mcp_servers: { s: { url, read_only: true, oauth } } }, { NO_PROXY: "*" }) };
}

/** Does what the person's browser would. */
async function logIn(box) {
  const child = box.start(TURNBOX, ["login", "s"]);
  let said = "";
  child.stderr.on("data", (piece) => (said += piece));
  await until(() => /^http.*\n/m.test(said) || child.exitCode !== null);
  const address = new URL(said.match(/^http.*/m)?.[0] ?? assert.fail(said));
  await fetch(`${address.searchParams.get("redirect_uri")}?code=forged&state=other`);
  await fetch(address);
  assert.deepEqual(await child.exited, [0, null], said);
}

const who = (box) => box.turnbox("call", "s__who").catch((failed) => failed.stdout);

test("a login is kept privately, refreshed once among several hosts, and forgotten", async (t) => {
  const { box, provider, url } = await hosted(t);
  assert.match(await who(box), /turnbox login/);
  await logIn(box);
  if (!IS_WINDOWS) assert.equal(fs.statSync(path.join(box.home, "logins/s.json")).mode & 0o777, 0o600);
  const client = await box.stdio();
  assert.match(await client.value(`(await actions.run("s.who")).output`), /^you are \[redacted]$/);

  provider.access.clear();
  assert.match(await client.value(`(await actions.run("s.who")).output`), /^you are/);
  assert.equal(provider.issued, 2);
  provider.access.clear();
  for (const said of await Promise.all([who(box), who(box), who(box)])) assert.match(said, /you are/);

  box.configure({ mcp_servers: { s: { url: `${url}?other`, read_only: true } } });
  assert.match(await who(box), /turnbox login/);
  box.configure({ mcp_servers: { s: { url, read_only: true } } });
  [provider.access, provider.refresh].forEach((tokens) => tokens.clear());
  assert.match(await who(box), /turnbox login/);
  assert.match(await box.turnbox("logout", "s"), /forgotten/);
  assert(!fs.existsSync(path.join(box.home, "logins/s.json")));
});

test("a client that the operator registered is used", async (t) => {
  const oauth = { client_id: "mine", client_secret: "swordfish", port: await freePort() };
  const { box, provider } = await hosted(t, oauth);
  await provider.clientsStore.registerClient({ ...oauth, redirect_uris: [`http://127.0.0.1:${oauth.port}/callback`] });
  await logIn(box);
  provider.access.clear();
  assert.match(await who(box), /you are/);
  assert.equal(provider.clientsStore.clients.size, 1);
});
