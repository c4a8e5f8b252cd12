// A scripted model on loopback, in the dialects of Anthropic, OpenAI and Google. It makes its calls
// one after another, and keeps the results that it is shown.

import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";

const text = (content) =>
  typeof content === "string"
    ? content
    : [content]
        .flat()
        .map((part) => part.text ?? JSON.stringify(part))
        .join("");

/** Each gives a request's tools and results, and the events of a call or, with none, of the end. */
const DIALECTS = {
  "/messages": {
    tools: (body) => body.tools ?? [],
    results: (body) =>
      body.messages
        .flatMap(({ content }) => content)
        .filter(({ type }) => type === "tool_result")
        .map(({ content }) => text(content)),
    events: (id, tool, input) => [
      {
        type: "message_start",
        message: { id, type: "message", role: "assistant", content: [], usage: { input_tokens: 1, output_tokens: 1 } },
      },
      {
        type: "content_block_start",
        index: 0,
        content_block: tool ? { type: "tool_use", id, name: tool.name, input: {} } : { type: "text", text: "" },
      },
      {
        type: "content_block_delta",
        index: 0,
        delta: tool
          ? { type: "input_json_delta", partial_json: JSON.stringify(input) }
          : { type: "text_delta", text: "Done." },
      },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: tool ? "tool_use" : "end_turn" }, usage: { output_tokens: 1 } },
      { type: "message_stop" },
    ],
  },
  "/responses": {
    tools: (body) =>
      (body.tools ?? []).flatMap((tool) => tool.tools?.map((inner) => ({ ...inner, namespace: tool.name })) ?? tool),
    results: (body) =>
      body.input.filter(({ type }) => type === "function_call_output").map(({ output }) => text(output)),
    events: (id, tool, input) => [
      { type: "response.created", response: { id } },
      {
        type: "response.output_item.done",
        item: tool
          ? {
              type: "function_call",
              call_id: id,
              name: tool.name,
              namespace: tool.namespace,
              arguments: JSON.stringify(input),
            }
          : { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] },
      },
      { type: "response.completed", response: { id } },
    ],
  },
  ":streamGenerateContent": {
    tools: (body) => (body.tools ?? []).flatMap(({ functionDeclarations = [] }) => functionDeclarations),
    results: (body) =>
      body.contents
        .flatMap(({ parts }) => parts)
        .flatMap(({ functionResponse: given }) => (given ? text(given.response.output ?? given.response) : [])),
    events: (_, tool, args) => [
      {
        candidates: [
          {
            content: { role: "model", parts: [tool ? { functionCall: { name: tool.name, args } } : { text: "Done." }] },
            finishReason: "STOP",
          },
        ],
      },
    ],
  },
};

/** With its own models, Codex offers other tools only to scripts, which its tool `exec` runs. */
function throughScripts(body, model, calls) {
  const results = body.input.filter(({ type }) => type === "custom_tool_call_output").map(({ output }) => text(output));
  const [id, [name, input] = []] = [`call_${results.length}`, calls[results.length]];
  const script = `text(ALL_TOOLS.map(({ name }) => name).filter((name) => !name.includes("turnbox")).join(" "));
    await tools.mcp__turnbox__${name}(${JSON.stringify(input)})`;
  model.others = results[0]?.split("\n").at(-1).split(" ") ?? [];
  const events = DIALECTS["/responses"].events(id);
  if (name) events[1].item = { type: "custom_tool_call", call_id: id, name: "exec", input: script };
  return events;
}

/** `calls` has a tool of turnbox's and its input, or a function from the results so far to that. */
export async function scriptedModel(test, calls) {
  const model = { results: [], tools: [], others: [], isLimited: false };
  const server = http.createServer(async (request, response) => {
    const dialect = Object.entries(DIALECTS).find(([end]) => request.url.split("?")[0].endsWith(end))?.[1];
    if (request.method !== "POST" || !dialect) return response.writeHead(404).end();
    const body = await json(request);
    if (model.isLimited) {
      const error = { type: "rate_limit_error", message: "Slow down." };
      return response
        .writeHead(429, { "content-type": "application/json" })
        .end(JSON.stringify({ type: "error", error }));
    }
    const ours = dialect.tools(body).filter(({ name, namespace }) => `${namespace}${name}`.includes("turnbox"));
    const results = dialect.results(body);
    const others = dialect
      .tools(body)
      .map(({ name, type }) => name ?? type)
      .filter((own) => !ours.some(({ name }) => name === own));
    if (ours.length > 0) Object.assign(model, { results, others, tools: ours.map(({ name }) => name) });
    const [name, input] = calls[results.length] ?? [];
    const tool = name && ours.find((own) => own.name.endsWith(name));
    response.writeHead(200, { "content-type": "text/event-stream" });
    const events =
      body.input?.[0].type === "additional_tools"
        ? throughScripts(body, model, calls)
        : dialect.events(`call_${results.length}`, tool, input?.call ? input(results) : input);
    for (const event of events) {
      response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  test.after(() => server.close().closeAllConnections());
  return Object.assign(model, { url: `http://127.0.0.1:${server.address().port}` });
}
