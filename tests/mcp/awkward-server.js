// An MCP server that pages its list, and whose tools misbehave in the ways that real ones do.

import fs from "node:fs";

import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const note = (line) => fs.appendFileSync(process.argv[2], `${line}\n`);
const say = (text) => ({ content: [{ type: "text", text }] });
const server = new Server({ name: "awkward", version: "1" }, { capabilities: { tools: { listChanged: true } } });

const tools = {
  where: () => say(JSON.stringify({ pid: process.pid, cwd: process.cwd() })),
  fail: () => ({ ...say("the widget is locked"), isError: true }),
  hang: (signal) => new Promise(() => signal.addEventListener("abort", () => note("cancelled"))),
  die: () => process.stderr.write("out of widgets", () => process.exit(3)) && new Promise(() => {}),
  async grow() {
    tools.grown = () => say("new");
    await server.sendToolListChanged();
    return { content: [] };
  },
  next: (_, { id }) => say(`{"was": "${id}", "id": 1234567890123456789}`),
  "odd name/with.dots": () => say("42"),
};

server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
  const [names, start] = [Object.keys(tools), Number(params?.cursor ?? 0)];
  return {
    tools: names
      .slice(start, start + 2)
      .map((name) => ({ name, inputSchema: { type: "object" }, annotations: { readOnlyHint: true } })),
    nextCursor: start + 2 < names.length ? String(start + 2) : undefined,
  };
});
server.setRequestHandler(CallToolRequestSchema, ({ params }, { signal }) =>
  tools[params.name](signal, params.arguments),
);

note("started");
await server.connect(new StdioServerTransport());
