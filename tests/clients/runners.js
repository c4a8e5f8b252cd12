// The example runners take an agent's turn under `turnbox serve`.

import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test } from "node:test";

import { Box } from "../mcp/harness.js";
import { scriptedModel } from "./model.js";

const CALLS = [
  ["workspace_edit", { path: "a.txt", old_string: "old", new_string: "new" }],
  ["finish", { summary: "It is new." }],
];

/** For each, the arguments and the variables that lead it to the model, and the tools of its own that do no work. Codex's `apply_patch` is in a read-only sandbox. */
const RUNNERS = {
  "claude-code.sh": (url) => [[], { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: "none" }, /^$/],
  "codex.sh": (url) => [
    [
      `model_providers.scripted={name="scripted",base_url="${url}",wire_api="responses",request_max_retries=0}`,
      "model_provider=scripted",
      "analytics.enabled=false",
    ].flatMap((setting) => ["-c", setting]),
    {},
    /mcp_resource|^clock__|^message_user__|^apply_patch$/,
  ],
};

for (const [script, settings] of Object.entries(RUNNERS)) {
  test(`${script} waits out a rate limit, and does the work with no tools of its own`, async (t) => {
    const model = await scriptedModel(t, CALLS);
    const [words, variables, harmless] = settings(model.url);
    const home = (process.env.TURNBOX_HOME = fs.mkdtempSync(path.join(os.tmpdir(), "clients-")));
    const box = new Box(t);
    t.after(() => fs.rmSync(home, { recursive: true, force: true }));
    box.options.env = {
      HOME: home,
      PATH: `${path.join(import.meta.dirname, "node_modules/.bin")}:${process.env.PATH}`,
      TURNBOX_HOME: box.home,
      // The model refuses whatever a client would send to its makers.
      HTTPS_PROXY: model.url,
      NO_PROXY: "127.0.0.1",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_MAX_RETRIES: "0",
      ...variables,
    };
    const runner = [path.join(import.meta.dirname, "../../examples/runners", script), ...words];
    const limits = { runner_attempts: 2, runner_back_off: "10ms" };
    box.configure({ agents: { coder: { workspace: box.workspace, runner } }, limits });
    box.put("a.txt", "old\n");

    model.isLimited = true;
    let failures = 0;
    // More than `runner_attempts`.
    (await box.serve()).stderr.on(
      "data",
      (line) => (model.isLimited &&= !(/not finished/.test(line) && ++failures === 3)),
    );
    const reply = await box.turnbox("send", "coder", "Renew a.txt", "--wait").catch((error) => error.message);
    assert.equal(reply, "It is new.", await box.turnbox("logs", "coder"));
    assert.deepEqual([box.text("a.txt"), failures], ["new\n", 3]);
    assert.deepEqual(
      model.others.filter((name) => !harmless.test(name)),
      [],
    );
  });
}
