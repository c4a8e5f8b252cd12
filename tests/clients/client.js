import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test } from "node:test";

import { z } from "zod";

import { Host, TurnboxError } from "../../clients/typescript/src/index.ts";
import { isRunning, until } from "../mcp/harness.js";

const SDK = 'import { fs, tools } from "@arg/sdk"; ';
const FOREVER = "console.log('started'); await new Promise((wake) => setTimeout(wake, 25000))";
const CLIENT = JSON.stringify(import.meta.resolve("../../clients/typescript/src/index.ts"));

async function start(t, options) {
  const host = await Host.start(options);
  t.after(() => host[Symbol.asyncDispose]());
  return host;
}

function folder(t) {
  const made = fs.mkdtempSync(path.join(os.tmpdir(), "turnbox-"));
  t.after(() => fs.rmSync(made, { recursive: true, force: true }));
  return made;
}

const childOf = (pid) => Number(execFileSync("pgrep", ["-P", String(pid), "-f", " rpc$"]));

test("a turn has its grant and no more", async (t) => {
  const [host, workspace] = [await start(t), folder(t)];
  const turn = await host.turn({ workspace, access: "approval", deny: ["read(*.key)"], limits: { maxCalls: 2 } });
  const outcome = await turn.runCode(`${SDK} await fs.write("é.js", input); 1`, { input: "'✓'.repeat(99999)" });
  assert.deepEqual([outcome.ok, outcome.value, outcome.changes[0].path], [true, 1, "é.js"]);
  assert.equal((await turn.runCode({ path: "é.js" })).value, "✓".repeat(99999));
  assert.equal((await turn.runCode(`${SDK} fs.read("a.key")`)).error.code, "permission_denied");
  assert.equal((await turn.runCode(`${SDK} for (;;) await fs.list(".")`)).error.code, "budget_exceeded");
  await assert.rejects(turn.call("read_file", { path: "absent" }), { name: "TurnboxError", code: "not_found" });
  assert((await turn.tools({ common: true })).some(({ name }) => name === "run_code"));
  await turn[Symbol.asyncDispose]();
  await assert.rejects(turn.runCode("1"), { code: "not_found" });
  await assert.rejects(host.turn({ acess: "full" }), { code: "bad_request", message: /acess/ });
});

test("a function is an Action, with zod or a JSON Schema", async (t) => {
  const input = z.object({ id: z.number().refine((id) => id !== 13, "unlucky"), tag: z.string().default("new") });
  const failures = { coded: new TurnboxError("not_found", "No such ticket."), plain: new RangeError("Too far.") };
  const actions = {
    ticket: { description: "Finds one.", input, effect: "read", run: (given, { tenant }) => ({ ...given, tenant }) },
    fail: {
      input: { type: "object", properties: { how: { enum: ["coded", "plain"] } } },
      effect: "read",
      run: ({ how }) => Promise.reject(failures[how]),
    },
    odd: { effect: "read", run: () => ({ mean: NaN }) },
    rich: { effect: "read", run: ({ id }) => [id + 1n, new Map([["a", new Set([1])]]), Buffer.from("hi"), "😀"[0]] },
    bare: { effect: "read", run: () => Promise.reject({ status: 404 }) },
    word: { input: z.object({ it: z.string().regex(/^[a-z]+$/i) }), effect: "read", run: ({ it }) => it },
  };
  const turn = await (await start(t, { actions })).turn({ tenant: "acme" });
  const result = async (call) =>
    (await turn.runCode(`${SDK} tools.${call}.catch((it) => it.code + ": " + it.message)`)).value;
  assert.deepEqual(await result("ticket({ id: 7 })"), { id: 7, tag: "new", tenant: "acme" });
  assert.match(await result("ticket({ id: 13 })"), /^bad_request: .*id: unlucky/);
  assert.match(await result("fail({ how: 'other' })"), /^bad_request/);
  assert.equal(await result("fail({ how: 'coded' })"), "not_found: No such ticket.");
  assert.equal(await result("fail({ how: 'plain' })"), "internal: RangeError: Too far.");
  assert.match(await result("odd({})"), /^bad_request: .*`mean` is NaN/);
  assert.deepEqual(await turn.call("rich", { id: 2n ** 60n }), [2n ** 60n + 1n, { a: [1] }, "aGk=", "\ufffd"]);
  assert.match(await result("bare({})"), /status: 404/);
  assert.equal(await result("word({ it: 'ABC' })"), "ABC");
  assert.match(await result("word({ it: '1' })"), /^bad_request/);
  assert.match(await turn.types({ onlyActions: true }), /Finds one[^]*id: number/);
});

test("only a plain yes approves, and a paused run resumes", async (t) => {
  let paid = 0;
  const host = await start(t, { actions: { pay: { run: () => ++paid } } });
  for (const answer of [false, undefined, "yes", 1, {}, { refusal: "Too dear." }]) {
    const turn = await host.turn({ access: "approval", approver: async () => answer });
    await assert.rejects(turn.call("pay"), { code: "permission_denied", message: RegExp(answer?.refusal ?? ".") });
  }
  assert.equal(await (await host.turn({ access: "approval", approver: ({ tool }) => tool === "pay" })).call("pay"), 1);

  const turn = await host.turn({ access: "approval", ask: ["action(pay)"], pauseUnattended: true });
  const paused = await turn.runCode(`${SDK} tools.pay({})`);
  const [question] = await host.approvals();
  assert.deepEqual([paused.error.code, paused.error.approval_id], ["approval_pending", question.id]);
  await host.approve(question.id);
  assert.equal((await turn.resume(paused.run_id)).value, 2);
});

test("logs come while it runs, and aborting stops the script and its Actions", async (t) => {
  const [caller, heard] = [new AbortController(), []];
  let stopped;
  const run = (_, { signal }) => {
    caller.abort(new Error("Enough."));
    return (stopped = once(signal, "abort"));
  };
  const turn = await (await start(t, { actions: { linger: { effect: "read", run } } })).turn();
  await assert.rejects(turn.runCode(`${SDK} tools.linger({})`, { signal: caller.signal }), /Enough/);
  await turn.runCode("1");
  await stopped;
  await assert.rejects(turn.runCode("1", { signal: caller.signal }), /Enough/);
  await assert.rejects(turn.runCode(FOREVER, { onLog: ({ text }) => assert.fail(text) }), /started/);
  const outcome = await turn.runCode("console.log('a'); console.warn('b')", { onLog: (log) => heard.push(log) });
  assert.deepEqual([heard, heard.length], [outcome.logs, 2]);
});

test("when the child dies calls fail, and the next turn starts another", async (t) => {
  const host = await start(t);
  const turn = await host.turn();
  const dying = turn.runCode(FOREVER, { onLog: () => process.kill(childOf(process.pid), "SIGKILL") });
  await assert.rejects(dying, { code: "unavailable", message: /ended with SIGKILL/ });
  await assert.rejects(turn.runCode("1"), { code: "unavailable" });
  await turn.end();
  const [next] = await Promise.all([host.turn(), host.turn()]);
  assert.equal((await next.runCode("1")).value, 1);
  assert(childOf(process.pid) > 0);
  await assert.rejects(Host.start({ binary: "./absent" }), { code: "unavailable", message: /cannot be started/ });
  await assert.rejects(Host.start({ limits: { timeot: "1s" } }), { code: "bad_request", message: /timeot/ });
});

test("the child keeps no program alive, and goes with a killed one", async () => {
  const begin = `const turn = await (await (await import(${CLIENT})).Host.start()).turn(); console.log((await turn.runCode("6 * 7")).value);`;
  const options = ["--no-warnings", "--input-type=module", "-e"];
  assert.equal(execFileSync(process.execPath, [...options, begin], { encoding: "utf8", timeout: 200000 }), "42\n");
  const parent = spawn(process.execPath, [...options, `${begin} await turn.runCode(${JSON.stringify(FOREVER)})`]);
  await once(parent.stdout, "data");
  const child = childOf(parent.pid);
  parent.kill("SIGKILL");
  await until(() => !isRunning(child));
});

test("ending a turn stops its script", async (t) => {
  const turn = await (await start(t)).turn({ limits: { timeout: "1h" } });
  await assert.rejects(turn.runCode("console.log(1); for (;;);", { onLog: () => turn.end() }), { code: "cancelled" });
});
