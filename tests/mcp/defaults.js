import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { Box, VERSIONS, until } from "./harness.js";

test("started in the home folder, it works in the client's root or not at all", async (t) => {
  const box = new Box(t);
  box.options.env.HOME = box.options.env.USERPROFILE = box.workspace;
  box.put("my project/a", "");
  const write = { path: "new", content: "" };
  const [home, project] = ["", "my project"].map((name) => pathToFileURL(path.join(box.workspace, name)).href);
  for (const roots of [undefined, [home]]) {
    const client = await box.stdio([], { roots });
    assert.match(await client.failure("workspace_write", write), /--workspace/);
  }
  await (await box.stdio([], { roots: [home, project] })).output("workspace_write", write);
  assert(box.has("my project/new") && !box.has("new"));
  await (await box.stdio(["--workspace", "."])).output("workspace_write", write);
  assert(box.has("new"));
});

for (const [limit, config] of [
  ["the approval's", { limits: { approval_timeout: "1s" } }],
  ["the session's", { serve: { idle_timeout: "1s" } }],
]) {
  test(`an approval that the client abandons is refused and audited when ${limit} time is up`, async (t) => {
    const box = new Box(t, config);
    const client = await box.over("http", [], { version: VERSIONS[1], person: () => new Promise(() => {}) });
    await client.output("workspace_write", { path: "a", content: "" });
    client.call("shell_exec", { command: "touch ran" }).catch(() => {});
    const isRefusal = (line) => /"shell_exec".*"allowed":\s*false/s.test(line);
    await until(async () => isRefusal(await box.turnbox("audit", "--json")));
    if (config.serve) await until(() => box.turnbox("undo").catch(() => false));
    assert(!box.has("ran"));
  });
}

test("a large call's arguments arrive whole, and the next call is answered", async (t) => {
  const client = await new Box(t).stdio();
  const input = Array.from({ length: 20_000 }, (_, id) => ({ id, text: 'é"\\\n' }));
  const { value } = await client.output("run_code", { code: "[input.length, input.at(-1)]", input });
  assert.deepEqual(value, [input.length, input.at(-1)]);
  assert.equal(await client.value("1"), 1);
});
