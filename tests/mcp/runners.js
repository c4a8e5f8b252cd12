import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { Box, LINGER, ONLY_UNIX, TURNBOX, TURNBOX_POSTGRES, isRunning, until } from "./harness.js";

/** An agent `coder` whose runner is `agent.js`, and ways to see what became of it. */
function staffed(t, limits = {}, serve = { drain: "200ms" }) {
  const box = new Box(t);
  const log = path.join(box.home, "log");
  const runner = [process.execPath, path.join(import.meta.dirname, "agent.js"), log];
  box.configure({ agents: { coder: { workspace: box.workspace, access: "full", runner } }, limits, serve });
  fs.writeFileSync(log, "");
  const ask = async (...words) => JSON.parse(await box.turnbox(...words, "--json"));
  return {
    box,
    ask,
    entries: () => fs.readFileSync(log, "utf8").split("\n").slice(0, -1).map(JSON.parse),
    said: async () => (await ask("chat", "coder")).messages.map(({ text }) => text),
  };
}

test("an agent plans, edits, waits for its test, and is woken to finish", async (t) => {
  const { box, ask, entries, said } = staffed(t);
  box.put("sum.js", "const sum = (a, b) => a - b; console.log(sum(2, 3));");
  await box.serve();
  const result = box.turnbox("send", "coder", "Mend sum.js", "--plan", "--wait");
  await until(() => entries().some(({ refused }) => refused === "workspace_list"));
  assert.equal((await ask("wakes")).wakes[0].status, "waiting");
  box.put("go", "");
  assert.equal(await result, "The test says: 5");
  assert.equal((await ask("tasks")).tasks[0].status, "completed");
  assert.equal((await said()).at(-1), "The test says: 5");

  const [planning, early, working, late, woken] = entries();
  assert(!planning.tools.includes("workspace_edit") && !working.tools.includes("submit_plan"));
  assert.match(early.text, /^permission_denied: .*planning turn/);
  assert.match(late.text, /^permission_denied: .*has ended/);
  assert.match(woken.prompt, /Mend sum[^]*The test is running\.[^]*sum\.js is edited/);
  assert.equal((await fetch(working.url, { headers: { authorization: `Bearer ${working.token}` } })).status, 401);
});

test("a reminder that comes due while the host is dead is delivered once", async (t) => {
  const { box, ask, entries, said } = staffed(t);
  const first = await box.serve();
  await box.turnbox("send", "coder", "Remind me", "--wait");
  first.kill("SIGKILL");
  await first.exited;
  const [{ reason, due }] = (await ask("wakes")).wakes;
  assert.equal(reason, "reminder");
  await until(() => Date.now() > Date.parse(due) + 1000);

  await Promise.all([box.serve(), box.serve()]);
  await until(async () => (await ask("wakes")).wakes.length === 0);
  assert.deepEqual(await said(), ["Remind me", "I will.", "Woken by a reminder."]);
  assert.match(entries().at(-1).prompt, /Stretch\./);
});

for (const signal of ["SIGKILL", "SIGTERM"]) {
  test(`a turn whose host gets ${signal} is stopped, and taken again by the next`, async (t) => {
    const { box, entries } = staffed(t);
    const first = await box.serve();
    await box.turnbox("send", "coder", "Take long");
    await until(() => entries().length === 1);
    await box.serve();
    first.kill(signal);
    await until(() => entries().length === 2 && !isRunning(entries()[0].pid));
    assert.match(entries()[1].prompt, /An earlier try/);
  });
}

test("at SIGTERM a host is not ready, ends the turn that it has, and begins no other", ONLY_UNIX, async (t) => {
  const { box, ask, entries, said } = staffed(t, {}, { drain: "3m" });
  const server = await box.serve();
  const statuses = () =>
    Promise.all(["/health", "/ready"].map(async (path) => (await fetch(new URL(path, server.url))).status));
  assert.deepEqual(await statuses(), [200, 200]);
  await box.turnbox("send", "coder", "Wait for go");
  await box.turnbox("send", "coder", "Later");
  await until(() => entries().length === 1);
  server.kill("SIGTERM");
  await until(async () => (await statuses())[1] === 503);
  assert.deepEqual(await statuses(), [200, 503]);
  box.put("go", "");
  assert.deepEqual(await server.exited, [0, null]);
  assert.deepEqual([(await said()).at(-1), entries().length, (await ask("wakes")).wakes.length], ["Gone.", 1, 1]);
});

for (const signals of [["SIGINT"], ["SIGTERM", "SIGTERM"]]) {
  test(`${signals.join(" and ")} does not wait for a turn`, ONLY_UNIX, async (t) => {
    const { box, entries } = staffed(t, {}, { drain: "1h" });
    const server = await box.serve();
    await box.turnbox("send", "coder", "Take long");
    await until(() => entries().length === 1);
    for (const signal of signals) {
      server.kill(signal);
      await until(() => fetch(new URL("/ready", server.url)).then(({ ok }) => !ok, Boolean));
    }
    assert.deepEqual(await server.exited, [0, null]);
    await until(() => !isRunning(entries()[0].pid));
  });
}

test("a host whose store cannot be read is up, and not ready until it can", { skip: !!TURNBOX_POSTGRES }, async (t) => {
  const box = new Box(t);
  const ledger = path.join(box.home, "store/ledger.db");
  fs.mkdirSync(ledger, { recursive: true });
  const { url } = await box.serve();
  const [health, ready] = await Promise.all(["/health", "/ready"].map((path) => fetch(new URL(path, url))));
  assert.deepEqual([health.status, ready.status, (await ready.text()).includes(box.home)], [200, 503, false]);
  fs.rmdirSync(ledger);
  await until(async () => (await fetch(new URL("/ready", url))).ok);
});

test("a frozen host loses its turn when the time is up, and cannot finish it afterwards", ONLY_UNIX, async (t) => {
  const { box, entries, said } = staffed(t, { turn_timeout: "6s" });
  const first = await box.serve();
  await box.turnbox("send", "coder", "Take long");
  await until(() => entries().length === 1);
  first.kill("SIGSTOP");
  box.chores.push(() => first.kill("SIGCONT"));
  await box.serve();
  await until(async () => (await said()).length === 2);
  first.kill("SIGCONT");
  await until(() => !isRunning(entries()[0].pid));
  assert.deepEqual(await said(), ["Take long", "Woken by a message."]);
});

test("a sender who waits is shown the question, and how to answer it", async (t) => {
  const { box } = staffed(t);
  await box.serve();
  const sender = box.start(TURNBOX, ["send", "coder", "Ask me", "--wait"]);
  let [shown, reply] = ["", ""];
  sender.stderr.on("data", (text) => (shown += text));
  sender.stdout.on("data", (text) => (reply += text));
  await until(() => shown.includes("TEXT"));
  const [, id] = /Which colour\?\nAnswer with: turnbox send coder --answer (\S+)/.exec(shown);
  assert.match(await box.turnbox("agents"), /coder +waiting/);
  await box.turnbox("send", "coder", "--answer", id, "Blue");
  await until(() => reply === "Blue it is.\n");
});

test("any program will do, and one that fails is reported", ONLY_UNIX, async (t) => {
  const box = new Box(t, {
    agents: { echo: { runner: ["tail", "-n", "1"] }, broken: { runner: ["sh", "-c", "echo no credit >&2; exit 9"] } },
    limits: { runner_back_off: "10ms" },
  });
  await box.serve();
  assert.equal(await box.turnbox("send", "echo", "It's $HOME", "--wait"), "It's $HOME");
  await assert.rejects(box.turnbox("send", "broken", "Hello", "--wait"), /in 3 tries: .*status 9, and said: no credit/);
  assert.match(await box.turnbox("chat", "broken"), /host, .*\n.*could not take its turn/);
});

test("the operator sees that no host is up, what a runner printed, and how a plan ended", ONLY_UNIX, async (t) => {
  const box = new Box(t);
  const script = `grep -q planning && exec "$0" "$1" /dev/null; echo "at $TURNBOX_MCP_TOKEN"; printf oops >&2; test -e "$TURNBOX_WORKSPACE/mended"`;
  const runner = ["sh", "-c", script, process.execPath, path.join(import.meta.dirname, "agent.js")];
  box.configure({ agents: { coder: { workspace: box.workspace, runner } }, limits: { runner_attempts: 1 } });
  assert.match(await box.turnbox("send", "coder", "Mend", "--plan", "--review"), /queued.*No host is running/);
  let logged = "";
  (await box.serve()).stderr.on("data", (text) => (logged += text));
  await until(async () => /coder +held/.test(await box.turnbox("agents")));

  await assert.rejects(box.turnbox("approve", "wake-1", "--wait"), { code: 1, stderr: /oops\n`turnbox retry wake-2`/ });
  await until(() => /has finished wake-1[^]*not finished wake-2, and has given up.*oops/.test(logged));
  assert.match(
    await box.turnbox("logs", "coder"),
    /wake-2 begins \(task\), try 1\nat \[redacted]\noops\n.* with status 1$/,
  );
  const follower = box.start(TURNBOX, ["logs", "coder", "--follow"]);
  let followed = "";
  follower.stdout.on("data", (text) => (followed += text));
  await until(() => followed !== "");
  box.put("mended", "");
  assert.equal(await box.turnbox("retry", "task-1", "--wait"), "at [redacted]");
  await until(() => followed.endsWith("with status 0\n"));
  assert.doesNotMatch(await box.turnbox("send", "coder", "Hello"), /No host/);
});

test("lowering access from outside stops a server's commands, and changes its list", async (t) => {
  const box = new Box(t);
  const client = await box.stdio(["--access", "full"]);
  await client.output("exec", { command: LINGER.command, background: true });
  const pid = await box.pid();
  await box.turnbox("agents", "set", "default", "--access", "read-only");
  await until(() => !isRunning(pid));
  assert.match((await client.output("run_code", { code: "1" })).notice, /lowered your access/);
  await until(() => client.lists.at(-1)?.includes("shell_exec") === false);
});
