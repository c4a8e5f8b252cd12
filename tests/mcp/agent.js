// A runner with a script in place of a model. It logs what it was told, and what its calls gave.

import fs from "node:fs";
import { text } from "node:stream/consumers";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const { TURNBOX_MCP_URL: url, TURNBOX_MCP_TOKEN: token, TURNBOX_WAKE_REASON: reason } = process.env;
const prompt = await text(process.stdin);
const client = new Client({ name: "agent", version: "1" });
const requestInit = { headers: { authorization: `Bearer ${token}` } };
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));

const log = (entry) => fs.appendFileSync(process.argv[2], `${JSON.stringify(entry)}\n`);
const tools = (await client.listTools()).tools.map(({ name }) => name);
log({ reason, prompt, tools, url, token, pid: process.pid });

async function call(name, input) {
  const result = await client.callTool({ name, arguments: input });
  if (result.isError) log({ refused: name, text: result.content[0].text });
  return result.structuredContent;
}

const edit = { path: "sum.js", old_string: "a - b", new_string: "a + b" };
if (tools.includes("submit_plan")) {
  await call("workspace_edit", edit);
  const subtask = { title: "Mend sum", instruction: "Add.", target_files: ["sum.js"], acceptance: "The test passes." };
  await call("submit_plan", { summary: "Mend the sum", subtasks: [subtask] });
} else if (reason === "task") {
  await call("workspace_edit", edit);
  await call("save_notes", { notes: "sum.js is edited" });
  const command = "node -e 'setInterval(() => fs.existsSync(`go`) && process.exit(), 20)'; node sum.js";
  const { job_id } = await call("shell_exec", { command, block_budget_sec: 0 });
  await call("wait", { job_id, timeout: "20m", note: "The test is running." });
  await call("workspace_list", {});
} else if (reason === "wait") {
  await call("finish", { summary: `The test says: ${JSON.parse(/## What happened\n\n(.*)/.exec(prompt)[1]).output}` });
} else if (prompt.includes("Remind me")) {
  await call("remind", { after: 2, note: "Stretch." });
  await call("finish", { summary: "I will." });
} else if (prompt.includes("Ask me")) {
  await call("finish", { summary: `${(await call("clarify", { question: "Which colour?" })).answer} it is.` });
} else if (prompt.includes("Wait for go")) {
  while (!(await call("workspace_list", {})).entries.length) await new Promise((resolve) => setTimeout(resolve, 20));
  await call("finish", { summary: "Gone." });
} else if (prompt.includes("Take long") && !prompt.includes("An earlier try")) {
  await new Promise((resolve) => setTimeout(resolve, 600_000));
} else {
  await call("finish", { summary: `Woken by a ${reason}.` });
}
await client.close();
