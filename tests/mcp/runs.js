import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";

import { Box, ONLY_UNIX, freePort, inNode, until } from "./harness.js";

const PAUSING = ["--unattended", "pause", "--scripts-ask"];
const append = (text) => inNode(`fs.appendFileSync(\`log\`, \`${text}\`)`);
const SCRIPT = `import { code, fs } from "@arg/sdk";
  await fs.append("log", "a"); await code.run("${append("b")}"); return fs.read("log")`;

const ask = async (box, ...words) => JSON.parse(await box.turnbox(...words, "--json"));

/** A server that keeps each request. */
async function listen(box) {
  const heard = [];
  const server = http.createServer(async (request, response) => {
    heard.push({ url: request.url, headers: request.headers, body: await buffer(request) });
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  box.chores.push(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, heard };
}

for (const transport of ["stdio", "http"]) {
  test(`over ${transport}, a script and a direct call wait for the operator, and outlast their host`, async (t) => {
    const box = new Box(t);
    const first = await box.over(transport, PAUSING);
    const paused = await first.failure("run_code", { code: SCRIPT });
    const command = { command: append("c") };
    assert.match(await first.failure("shell_exec", command), /^approval_pending.*make the same call again/);
    await first.close();

    const { approvals } = await ask(box, "approvals");
    const [{ run_id }] = approvals;
    assert(JSON.parse(paused).error.message.includes(`resume_run {"run_id": "${run_id}"}`), paused);
    for (const { id } of approvals) await box.turnbox("approve", id);
    const second = await box.over(transport, PAUSING);
    assert((await second.names()).includes("resume_run"));
    assert.equal((await second.output("resume_run", { run_id })).value, "ab");
    await second.output("shell_exec", command);
    assert.equal(box.text("log"), "abc");
  });

  test(`over ${transport}, each run and call is kept with no flag`, async (t) => {
    const box = new Box(t);
    const client = await box.over(transport, []);
    await client.value(`await fs.write("a", "x")`);
    await client.failure("workspace_read", { path: "absent" });
    await until(async () => (await ask(box, "runs")).runs[0]?.status === "failed");
    const { runs } = await ask(box, "runs");
    assert.deepEqual(
      runs.map((it) => [it.call, it.about, it.error_code, it.change_count]),
      [
        ["workspace_read", "absent", "not_found", 0],
        ["run_code", `await fs.write("a", "x")`, null, 1],
      ],
    );
    assert(!(await client.names()).includes("resume_run"));
  });
}

test("the operator's command and URL hear of each question once", ONLY_UNIX, async (t) => {
  const box = new Box(t);
  const [{ url, heard }, log] = [await listen(box), path.join(box.home, "../told")];
  box.configure({ on_approval: { command: ["sh", "-c", 'cat >> "$0"', log], url } });
  const client = await box.stdio(PAUSING);
  for (const command of ["make private", "make private"]) await client.failure("shell_exec", { command });
  const [{ id }] = (await ask(box, "approvals")).approvals;
  const told = JSON.parse(fs.readFileSync(log));
  assert.deepEqual([told.id, told.input.command], [id, "make private"]);
  assert.deepEqual(
    heard.map(({ body }) => [JSON.parse(body).id, body.includes("private")]),
    [[id, false]],
  );
});

/** By the protocol's own generated classes. */
function decode(body) {
  const program = `import sys
from google.protobuf.json_format import MessageToJson
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest as Request
print(MessageToJson(Request.FromString(sys.stdin.buffer.read())))`;
  return JSON.parse(execFileSync("python", ["-c", program], { input: body })).resourceSpans;
}

const answers = (url) =>
  fetch(url).then(
    () => true,
    () => false,
  );

test("each turn, run and call is a span inside the one before", ONLY_UNIX, async (t) => {
  const box = new Box(t);
  const { url, heard } = await listen(box);
  Object.assign(box.options.env, { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_HEADERS: "x-key=k" });
  const client = await box.stdio(["--access", "full"]);
  await client.value(`await fs.write("a", "private"); await fs.read("absent").catch(() => {})`);
  await client.output("shell_exec", { command: "env | grep -c x-key > seen" });
  await client.close();
  await until(() => heard.length > 0);

  const batches = heard.flatMap(({ body }) => decode(body));
  const spans = batches.flatMap((it) => it.scopeSpans).flatMap((it) => it.spans);
  const field = ({ attributes }, key) => attributes.find((it) => it.key === key)?.value.stringValue;
  const parent = (span) => spans.find((it) => it.spanId === span.parentSpanId)?.name;
  const shown = spans.map((it) => [parent(it), it.name, field(it, "error.type"), it.status?.code].join(" ").trim());
  assert.deepEqual([...new Set(shown)].sort(), [
    "run fs.read not_found STATUS_CODE_ERROR",
    "run fs.write",
    "turn",
    "turn run",
    "turn shell_exec",
  ]);
  assert.deepEqual(
    [heard[0].url, heard[0].headers["x-key"], field(batches[0].resource, "service.name"), box.text("seen")],
    ["/v1/traces", "k", "turnbox", "0\n"],
  );
  assert(!heard.some(({ body }) => body.includes("private")));
});

test("a real collector takes the spans, and one that is away costs only a note", ONLY_UNIX, async (t) => {
  const [box, port] = [new Box(t), await freePort()];
  const endpoint = `http://127.0.0.1:${port}`;
  async function run() {
    const variables = { OTEL_EXPORTER_OTLP_ENDPOINT: endpoint, OTEL_SERVICE_NAME: "seen_service" };
    const child = box.start(process.env.TURNBOX, ["run", "-e", "1"], {
      ...variables,
      OTEL_EXPORTER_OTLP_COMPRESSION: "gzip",
    });
    return [String(await buffer(child.stderr)), (await child.exited)[0]];
  }
  assert.match(String(await run()), /spans were not sent[^]*,0$/);

  // It is the OpenTelemetry Collector's receiver, with a terminal's screen as its exporter.
  const viewer = `stty cols 200 rows 50; exec otel-tui --disable-internal-metrics --host 127.0.0.1 --grpc ${await freePort()} --http ${port}`;
  let screen = "";
  box.start("script", ["-qfc", viewer, "/dev/null"], { TERM: "xterm" }).stdout.on("data", (data) => (screen += data));
  await until(() => answers(endpoint));
  assert.deepEqual(await run(), ["", 0]);
  await until(() => screen.includes("seen_service"));
});

test("Prometheus scrapes what serve has counted", ONLY_UNIX, async (t) => {
  const [box, port] = [new Box(t), await freePort()];
  const { url } = await box.serve("--workspace", box.workspace, ...PAUSING);
  const client = await box.http(url, await box.turnbox("token", "new", "default"));
  await client.value(`await fs.exists("a"); await fs.exists("b")`);
  await client.failure("run_code", { code: SCRIPT });
  await client.failure("workspace_read", { path: "absent" });

  const job = { job_name: "turnbox", scrape_interval: "200ms", static_configs: [{ targets: [new URL(url).host] }] };
  box.put("prometheus.yml", JSON.stringify({ scrape_configs: [job] }));
  box.start("prometheus", [`--web.listen-address=127.0.0.1:${port}`, "--log.level=error"]);
  async function query(text) {
    const reply = await fetch(`http://127.0.0.1:${port}/api/v1/query?query=${encodeURIComponent(text)}`).catch(
      () => {},
    );
    return reply?.ok && (await reply.json()).data.result[0]?.value[1];
  }
  await until(() => query("turnbox_paused_runs"));
  for (const [text, value] of Object.entries({
    'turnbox_runs_total{kind="script", status="succeeded"}': "1",
    'turnbox_errors_total{code="not_found"}': "1",
    "sum(turnbox_run_duration_seconds_count)": "2",
    turnbox_script_calls_total: "2",
    turnbox_pending_approvals: "1",
  })) {
    assert.equal(await query(text), value, text);
  }
});
