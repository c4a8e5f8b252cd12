// Claude Code, Codex and Gemini CLI, each set up as the README says, do a job through turnbox.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import { scriptedModel } from "./model.js";

const { TURNBOX, PATH } = process.env;
const LONG = Array.from({ length: 1900 }, (_, at) => `const line${at + 1} = "a \\"quoted\\" value";\n`).join("");
const MANY = `import { fs } from "@arg/sdk";
  await fs.writeMany(Array.from({ length: 900 }, (_, at) => ({ path: "out/" + at, content: "" })));
  return "x".repeat(100_000) + "the end"`;

const CALLS = [
  ["workspace_read", { path: "long.js" }],
  ["run_code", { code: MANY }],
  ["read_result", (results) => ({ result_id: results[1].match(/[0-9a-f]{20}/)[0], field: "value", offset: 100_000 })],
  ["workspace_edit", { path: "a.txt", old_string: "old", new_string: "new" }],
  ["call_tool", { name: "workspace_history", input: { limit: 1 } }],
];

const CLIENTS = {
  async claude({ run, server, url }) {
    await run("claude", ["mcp", "add", "turnbox", "--", ...server]);
    await run("claude", ["-p", "Go.", "--allowedTools", "mcp__turnbox"], {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: "none",
      // Or else the script would have to search for each tool first.
      ENABLE_TOOL_SEARCH: "false",
    });
  },
  async codex({ run, server, url }) {
    await run("codex", ["mcp", "add", "turnbox", "--", ...server]);
    const settings = [
      `model_providers.scripted={name="scripted",base_url="${url}",wire_api="responses"}`,
      "model_provider=scripted",
      "model=scripted",
      // As for each of the models that it knows.
      "tool_output_token_limit=10000",
      "analytics.enabled=false",
      "mcp_servers.turnbox.required=true",
      "mcp_servers.turnbox.default_tools_approval_mode=approve",
    ];
    await run("codex", ["exec", ...settings.flatMap((setting) => ["-c", setting]), "Go."]);
  },
  async gemini({ run, server: [command, ...args], url, home, workspace }) {
    const settings = {
      mcpServers: { turnbox: { command, args: [...args, "--workspace", workspace] } },
      security: { auth: { selectedType: "gemini-api-key" }, folderTrust: { enabled: false } },
      privacy: { usageStatisticsEnabled: false },
    };
    fs.mkdirSync(path.join(home, ".gemini"));
    fs.writeFileSync(path.join(home, ".gemini/settings.json"), JSON.stringify(settings));
    await run("gemini", ["--yolo", "-m", "gemini-2.5-pro", "-p", "Go."], {
      GOOGLE_GEMINI_BASE_URL: url,
      GEMINI_API_KEY: "none",
    });
  },
};

for (const [name, drive] of Object.entries(CLIENTS)) {
  test(`${name} is shown every result whole, and reaches a tool that is not listed`, async (t) => {
    const top = fs.mkdtempSync(path.join(os.tmpdir(), "clients-"));
    t.after(() => fs.rmSync(top, { recursive: true, force: true }));
    const [home, workspace, state] = ["home", "ws", "state"].map((folder) => path.join(top, folder));
    [home, workspace].forEach((folder) => fs.mkdirSync(folder));
    fs.writeFileSync(path.join(workspace, "long.js"), LONG);
    fs.writeFileSync(path.join(workspace, "a.txt"), "old\n");
    const model = await scriptedModel(t, CALLS);
    const env = {
      HOME: home,
      PATH: `${path.join(import.meta.dirname, "node_modules/.bin")}:${PATH}`,
      // The model refuses whatever a client would send to its makers.
      HTTPS_PROXY: model.url,
      NO_PROXY: "127.0.0.1",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    };
    const run = (program, words, more) => {
      const running = promisify(execFile)(program, words, {
        cwd: workspace,
        env: { ...env, ...more },
        timeout: 200_000,
      });
      running.child.stdin.end();
      return running;
    };
    await run("git", ["init", "-q"]);
    await drive({ run, server: [TURNBOX, "mcp", "--home", state], url: model.url, home, workspace });

    assert.equal(model.results.length, CALLS.length, JSON.stringify(model).slice(0, 3000));
    const [read, outcome, rest, , history] = model.results.map((shown) => {
      assert.doesNotMatch(shown, /tokens? truncated|chars truncated|too large|exceeds maximum/i);
      return JSON.parse(shown.slice(shown.indexOf("{"), shown.lastIndexOf("}") + 1));
    });
    assert(read.next_start_line > 100 && LONG.startsWith(`${read.text}const line${read.next_start_line} `));
    assert.match(outcome.cut, /`changes` \(90\d items\)/);
    assert.equal(rest.text, "the end");
    assert.match(JSON.stringify(history), /a\.txt/);
    assert.equal(fs.readFileSync(path.join(workspace, "a.txt"), "utf8"), "new\n");
    assert(fs.existsSync(path.join(state, "store")));
  });
}
