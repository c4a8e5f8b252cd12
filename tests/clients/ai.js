// The AI SDK's own loop, with its scripted model.

import assert from "node:assert/strict";
import { test } from "node:test";

import { generateText, tool } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { z } from "zod";

import { codeTool } from "../../clients/typescript/src/ai.ts";

async function resultOf(own, code) {
  const input = JSON.stringify({ code: `import { tools } from "@arg/sdk"; ${code}` });
  const model = new MockLanguageModelV4({
    doGenerate: {
      content: [{ type: "tool-call", toolCallId: "1", toolName: "run_code", input }],
      finishReason: { unified: "tool-calls" },
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    },
  });
  return (await generateText({ model, prompt: "Go", tools: { run_code: own } })).toolResults[0].output;
}

const pay = tool({ inputSchema: z.object({}), needsApproval: true, execute: () => "paid" });

test("a script calls the tools, whose types the model is told", async () => {
  const weather = tool({
    description: "Today's weather.",
    inputSchema: z.object({ city: z.string().regex(/^[a-z]+$/i), days: z.number().default(1) }),
    outputSchema: z.object({ degrees: z.number() }),
    execute: ({ city, days }, { messages }) => ({ degrees: city.length * days * messages.length }),
  });
  const search = tool({
    inputSchema: z.object({}),
    async *execute() {
      yield* ["partly", "wholly"];
    },
  });
  const own = await codeTool({ weather, web_search: search });
  assert.match(own.description, /my_web_search/);
  assert.match(own.description, /Today's weather[^]*city: string[^]*degrees: number/);
  const script = `console.log(await tools.my_web_search({})); (await tools.weather({ city: "Oslo" })).degrees`;
  assert.deepEqual(await resultOf(own, script), { value: 4, logs: ["wholly"] });
  assert.equal((await resultOf(own, "tools.weather({})")).error.code, "bad_request");
  assert.match((await resultOf(own, "tools.weather({ city: '1' })")).error.message, /input is wrong[^]*pattern/);
  assert.deepEqual(await own.execute({ code: "7 // 2", language: "python" }, {}), { value: 3 });
});

test("a tool that needs approval still does, and one that cannot run is refused", async () => {
  assert.equal((await resultOf(await codeTool({ pay }), "tools.pay({})")).error.code, "permission_denied");
  assert.deepEqual(await resultOf(await codeTool({ pay }, { approver: () => true }), "tools.pay({})"), {
    value: "paid",
  });
  await assert.rejects(codeTool({ ask: tool({ inputSchema: z.object({}) }) }), /no `execute`/);
  await assert.rejects(codeTool({ masked: { ...pay, toModelOutput: () => ({}) } }), /`toModelOutput`/);
});
