import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import https from "node:https";
import net from "node:net";
import path from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";

import { Box, ONLY_UNIX, until } from "./harness.js";

/** Writes NAME.key and NAME.crt in the workspace, and gives the certificate. */
function certify(box, name) {
  const subject = "-subj /CN=test -addext subjectAltName=DNS:box.example";
  const words = `req -x509 -newkey rsa:2048 -nodes -keyout ${name}.key -out ${name}.crt ${subject}`;
  execFileSync("openssl", words.split(" "), { cwd: box.workspace, stdio: "ignore" });
  return box.text(`${name}.crt`);
}

const files = (certificate, key = certificate) => ({
  certificate: `../ws/${certificate}.crt`,
  key: `../ws/${key}.key`,
});

async function request(url, ca, { body, ...options } = {}) {
  const sent = https.request(url, { ca, servername: "box.example", agent: false, ...options }).end(body);
  const [response] = await once(sent, "response");
  return { status: response.statusCode, text: await text(response) };
}

test("clients, the console and runners are served, and a stalled handshake holds nobody up", ONLY_UNIX, async (t) => {
  const box = new Box(t);
  const ca = certify(box, "own");
  const runner = [process.execPath, path.join(import.meta.dirname, "agent.js"), path.join(box.home, "log")];
  box.configure({ serve: { tls: files("own"), allowed_hosts: ["box.example"] }, agents: { coder: { runner } } });
  const token = await box.turnbox("token", "new", "coder");
  const server = await box.serve();
  const stalled = net.connect(Number(new URL(server.url).port), "127.0.0.1").on("error", () => {});
  t.after(() => stalled.destroy());

  const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "t", version: "1" } };
  const answer = await request(server.url, ca, {
    method: "POST",
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params }),
    headers: {
      accept: "application/json, text/event-stream",
      authorization: `Bearer ${token}`,
      "content-type": "application/json",
      host: "box.example",
    },
  });
  assert.match(answer.text, /"serverInfo"/);
  assert.equal((await request(server.console, ca)).status, 200);
  await assert.rejects(fetch(new URL("/health", server.url.replace("https:", "http:"))));
  assert.equal(await box.turnbox("send", "coder", "Hello", "--wait"), "Woken by a message.");
  await assert.rejects(box.turnbox("call", "workspace_read", '{"path": "own.key"}', "--access", "full"), {
    stdout: /permission_denied/,
  });
});

test("a renewed certificate is taken up once its key is there too", ONLY_UNIX, async (t) => {
  const box = new Box(t, { serve: { tls: files("own") } });
  const [old, renewed] = [certify(box, "own"), certify(box, "next")];
  const server = await box.serve();
  let logged = "";
  server.stderr.on("data", (text) => (logged += text));
  const isTrusted = (ca) => request(new URL("/health", server.url), ca).then(Boolean, () => false);
  const replace = (ending) => fs.renameSync(...["next", "own"].map((it) => path.join(box.workspace, it + ending)));

  replace(".crt");
  await until(() => logged.includes("the old certificate stays in use"));
  assert(await isTrusted(old));
  replace(".key");
  await until(() => isTrusted(renewed));
  assert(!(await isTrusted(old)));
});

test("files that are no pair are named before anything is served", ONLY_UNIX, async (t) => {
  const box = new Box(t);
  ["own", "other"].forEach((name) => certify(box, name));
  box.put("empty.key", "");
  for (const [tls, stderr] of [
    [files("own", "other"), /are not a certificate and its key/],
    [files("none", "own"), /none.crt does not give a certificate/],
    [files("own", "empty"), /empty.key does not give an unencrypted key/],
  ]) {
    box.configure({ serve: { tls } });
    await assert.rejects(box.turnbox("serve", "--listen", "127.0.0.1:0"), { stderr });
  }
});
