// The SDK's `fetch` and its secrets, against Node's servers on loopback.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";

import { Box, ONLY_UNIX, TURNBOX, freePort, until } from "./harness.js";

const ALLOW = ["--allow", "http(127.0.0.1)"];

async function listen(t, server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

/** Repeats each request's body, and tells its method and headers. `/STATUS?URL` redirects. */
async function echo(t) {
  const [heard, held] = [[], []];
  const server = http.createServer(async (request, response) => {
    const { method, url, headers } = request;
    const body = await buffer(request);
    heard.push({ method, url, headers });
    const [, status, location] = url.match(/^\/(30\d)\?(.*)/) ?? [];
    if (status) return response.writeHead(Number(status), { location }).end();
    if (url === "/never") return held.push(response);
    if (url === "/together") return held.push(response) === 5 && held.splice(0).forEach((each) => each.end("met"));
    response.writeHead(url === "/gone" ? 404 : 200, {
      method,
      type: headers["content-type"] ?? "",
      key: headers.key ?? "",
    });
    const key = headers.key ?? "";
    response.end(
      url === "/key" ? [key, btoa(`a:${key}`), encodeURIComponent(key), JSON.stringify(key)].join(" ") : body,
    );
  });
  return { url: `http://${await listen(t, server)}`, heard, held };
}

/** Its value, or its error. */
async function run(box, code, ...flags) {
  const words = ["run", "--json", "-e", `import { fetch, servers } from "@arg/sdk"; ${code}`, ...flags];
  const outcome = JSON.parse(await box.turnbox(...words).catch((failed) => failed.stdout || assert.fail(failed)));
  return outcome.ok ? outcome.value : `${outcome.error.code}: ${outcome.error.message}`;
}

test("it gives what Node's own gives, in the isolate and under Node", async (t) => {
  const [box, { url }] = [new Box(t), await echo(t)];
  async function tour(fetch, url) {
    const seen = [];
    for (const [path, options] of [
      ["/gone"],
      ["/", { method: "HEAD" }],
      ["/", { method: "post", body: "é語" }],
      [
        "/",
        {
          method: "PUT",
          body: new Uint8Array([0, 255, 254]),
          headers: [
            ["Key", " a "],
            ["key", "b"],
          ],
        },
      ],
      ["/", { method: "PATCH", body: new URLSearchParams({ a: "b c" }) }],
      ["/", { method: "DELETE", body: "{}", headers: { "Content-Type": "application/json" } }],
      ["/303?/", { method: "PUT", body: "dropped" }],
      ["/307?/", { method: "POST", body: "kept" }],
      ["/302?/", { redirect: "manual" }],
    ]) {
      const response = await fetch(url + path, options);
      const { ok, status, statusText, redirected, headers } = response;
      const named = ["Method", "type", "key", "location"].map((name) => headers.get(name));
      seen.push([
        ok,
        status,
        statusText,
        redirected,
        response.url,
        named,
        [...new Uint8Array(await response.arrayBuffer())],
      ]);
    }
    return seen;
  }
  const expected = await tour(fetch, url);
  assert.deepEqual(await run(box, `(${tour})(fetch, "${url}")`, ...ALLOW), expected);
  box.put("a.mjs", `import { fetch } from "@arg/sdk"; console.log(JSON.stringify(await (${tour})(fetch, "${url}")))`);
  assert.deepEqual(JSON.parse(await box.turnbox("exec", ...ALLOW, "--", "node", "a.mjs")), expected);
  assert.deepEqual(await run(box, `(await fetch("${url}", { method: "POST", body: { a: [1] } })).json()`, ...ALLOW), {
    a: [1],
  });
  assert.match(await run(box, `fetch("${url}", { headers: { host: "other" } })`, ...ALLOW), /^bad_request.*`host`/);
});

test("requests overlap, and a signal ends one", async (t) => {
  const [box, { url, held }] = [new Box(t), await echo(t)];
  const together = `Promise.all(Array.from({ length: 5 }, async () => (await fetch("${url}/together")).text()))`;
  assert.deepEqual(await run(box, together, ...ALLOW), Array(5).fill("met"));
  const ended = `const stopper = new AbortController(); setTimeout(() => stopper.abort(), 500);
    const signals = [stopper.signal, AbortSignal.timeout(600), AbortSignal.abort()];
    Promise.all(signals.map((signal) => fetch("${url}/never", { signal }).catch((it) => it.name)))`;
  assert.deepEqual(await run(box, ended, ...ALLOW), ["AbortError", "TimeoutError", "AbortError"]);
  await until(() => held.every((response) => response.destroyed));
});

test("an agent reaches its own server, and no other port", async (t) => {
  const [box, other, port] = [new Box(t), await echo(t), await freePort()];
  box.put(
    "dev.cjs",
    `require("http").createServer((_, response) => response.end("mine")).listen(${port}, "127.0.0.1")`,
  );
  const code = `await servers.start({ name: "dev", command: "node dev.cjs", port: ${port} });
    const text = (url) => fetch(url).then((it) => it.text(), (it) => it.code);
    [await text("http://localhost:${port}"), await text("${other.url}"), (await servers.stop("dev"), await text("http://localhost:${port}"))]`;
  assert.deepEqual(await run(box, code, "--access", "full"), ["mine", "blocked", "blocked"]);
});

test("a secret goes to its host, and is seen nowhere", async (t) => {
  const [own, other, value] = [await echo(t), await echo(t), 'sword/fish+"9000"'];
  const hosts = [new URL(own.url).host];
  const box = new Box(t, {}, { LION: value });
  box.put("key.txt", `\ufeff${value}\r\n`);
  const file = path.join(box.workspace, "key.txt");
  const secrets = {
    a: { env: "LION", hosts },
    b: { file, hosts },
    c: { command: [process.execPath, "-p", "fs.readFileSync(process.argv[1], `utf8`).trimEnd()", file], hosts },
    d: { env: "LION", hosts },
  };
  box.configure({ secrets, agents: { default: { secrets: ["a", "b", "c"], allow: ["http(127.0.0.1)"] } } });
  const send = (url, name) =>
    run(
      box,
      `const it = await fetch("${url}", { headers: { key: "{{secret:${name}}}" } }); [it.headers.get("key"), await it.text()].join(" ")`,
    );
  for (const name of "abc") {
    assert.match(
      await send(`${own.url}/key`, name),
      /^\[redacted] \[redacted] \w{0,4}\[redacted]\S{0,4} \[redacted] "\[redacted]"$/,
    );
    assert.equal(own.heard.pop().headers.key, value);
  }
  assert.match(await send(own.url, "d"), /^permission_denied.*no secret `d`/);
  assert.match(await send(other.url, "a"), /^permission_denied.*Nothing was sent/);
  await send(`${own.url}/307?${other.url}/`, "a");
  assert.deepEqual(
    other.heard.map(({ headers }) => headers.key),
    [undefined],
  );

  const client = await box.stdio(["--access", "full"]);
  assert.match(await client.failure("workspace_read", { path: "key.txt" }), /^permission_denied/);
  const { stdout } = await client.output("shell_exec", { command: "node -p process.env" });
  assert(stdout.includes("PWD") && !stdout.includes("LION"));
  for (const entry of fs.readdirSync(box.home, { recursive: true, withFileTypes: true }).filter((it) => it.isFile())) {
    assert(!fs.readFileSync(path.join(entry.parentPath, entry.name)).includes("sword/fish"), entry.name);
  }
});

test("the operator's proxy and root certificates are used", ONLY_UNIX, async (t) => {
  const box = new Box(t);
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => path.join(box.home, name));
  const subject = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
  execFileSync("openssl", `req -x509 -newkey rsa:2048 -nodes -keyout ${key} -out ${cert} ${subject}`.split(" "), {
    stdio: "ignore",
  });
  const secure = https.createServer({ key: fs.readFileSync(key), cert: fs.readFileSync(cert) }, (_, it) =>
    it.end("trusted"),
  );
  const code = `(await fetch("https://${await listen(t, secure)}")).text()`;
  assert.match(await run(box, code, ...ALLOW), /^unavailable.*certificate/);

  const proxy = await echo(t);
  box.configure({ network: { proxy: proxy.url.replace("//", "//me:pass@"), root_certificates: ["cert.pem"] } });
  assert.equal(await run(box, code, ...ALLOW), "trusted");
  assert.equal(await run(box, `(await fetch("http://site.invalid/a")).status`, "--access", "full"), 200);
  assert.deepEqual(
    proxy.heard.map((it) => [it.url, it.headers["proxy-authorization"]]),
    [["http://site.invalid/a", `Basic ${btoa("me:pass")}`]],
  );
});

test("a script's question is a form, which offers a rule", async (t) => {
  const [box, asked] = [new Box(t), []];
  const person = (form) => (asked.push(form), { action: "accept", content: { rule: true } });
  for (const version of ["2025-11-25", "2026-07-28"]) {
    const client = await box.stdio(["--scripts-ask"], { version, person });
    const code = `import { code } from "@arg/sdk";\nawait code.run("echo v${version} a");\n(await code.run("echo v${version} b")).stdout`;
    assert.match((await client.output("run_code", { code })).value, new RegExp(`^v${version}\\s+b\\s+$`));
    assert.match(JSON.stringify(asked), new RegExp(`ine 2.*command\\(echo v${version} \\*\\)`));
    assert.equal(asked.splice(0).length, 1);
  }
  assert.match(execFileSync(TURNBOX, ["policy", "list"], box.options).toString(), /command\(echo v2026/);
});
