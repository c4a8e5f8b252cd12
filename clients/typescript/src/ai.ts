// For Vercel's AI SDK: `generateText({ model, tools: { run_code: await codeTool({ weather, search }) } })`.

import { asSchema, jsonSchema, tool, type Tool, type ToolExecutionOptions, type ToolSet } from "ai";
import type { Action } from "./actions.ts";
import { Host } from "./host.ts";
import type { Turn, TurnOptions } from "./turn.ts";
import { TurnboxError, type JsonSchema, type Language, type Outcome } from "./types.ts";

type Call = ToolExecutionOptions<any>;

/** What the model is told. A failure is a result too, from which it can mend its script. */
export interface CodeResult {
  value?: unknown;
  error?: { code: string; message: string; line: number | null };
  logs?: string[];
  changed?: string[];
  warnings?: string[];
}

interface CodeInput {
  code: string;
  language?: Language;
}

const INPUT = jsonSchema<CodeInput>({
  type: "object",
  properties: {
    code: { type: "string", description: "The script." },
    language: { type: "string", enum: ["javascript", "python"] },
  },
  required: ["code"],
  additionalProperties: false,
});

let sharedHost: Host | undefined;

/**
 * One tool, whose scripts can call these. Each call is a turn of its own.
 * Without `access`, a script has nothing but the tools and any workspace, to read.
 */
export async function codeTool(
  tools: ToolSet,
  { host: given, ...options }: TurnOptions & { host?: Host } = {},
): Promise<Tool<CodeInput, CodeResult>> {
  const host = given ?? (sharedHost ??= await Host.start());
  const wrapped = await Promise.all(
    Object.entries(tools).map(async ([name, own]) => ({
      bind: await wrap(name, own),
      name: await freeName(host, name),
      needsApproval: Boolean(own.needsApproval),
    })),
  );
  const rules = (asks: boolean) => wrapped.filter((it) => it.needsApproval === asks).map((it) => `action(${it.name})`);

  async function inTurn<Result>(call: Call | undefined, use: (turn: Turn) => Promise<Result>): Promise<Result> {
    const turn = await host.turn({
      ...options,
      fromNothing: options.fromNothing ?? !options.access,
      allow: [...(options.allow ?? []), ...rules(false)],
      ask: [...(options.ask ?? []), ...rules(true)],
      actions: { ...options.actions, ...Object.fromEntries(wrapped.map(({ name, bind }) => [name, bind(call)])) },
    });
    return use(turn).finally(() => turn.end());
  }

  const description = await inTurn(undefined, async (turn) => {
    const about = (await turn.tools()).find(({ name }) => name === "run_code")?.description;
    return `${about}\nThe tools:\n${await turn.types({ onlyActions: true })}`;
  });
  return tool({
    description,
    inputSchema: INPUT,
    execute: ({ code, language }, call) =>
      inTurn(call, (turn) => turn.runCode(code, { language, signal: call.abortSignal })).then(told),
  });
}

/** turnbox has tools of its own with such names as `web_search`. */
async function freeName(host: Host, name: string): Promise<string> {
  try {
    await (await host.turn({ fromNothing: true, actions: { [name]: { run() {} } } })).end();
    return name;
  } catch (error) {
    if (error instanceof TurnboxError && error.code === "already_exists") return `my_${name}`;
    throw error;
  }
}

async function wrap(name: string, own: ToolSet[string]): Promise<(call?: Call) => Action> {
  const { execute } = own;
  if (!execute || own.contextSchema || own.toModelOutput) {
    const has = execute ? "a `contextSchema` or `toModelOutput`" : "no `execute`";
    throw new TypeError(`A script cannot call \`${name}\`, which has ${has}. Give that tool to the model itself.`);
  }
  const schema = asSchema<unknown>(own.inputSchema);
  const input = (await schema.jsonSchema) as JsonSchema;
  const output = own.outputSchema && ((await asSchema<unknown>(own.outputSchema).jsonSchema) as JsonSchema);
  const description = typeof own.description === "function" ? own.description({ context: {} }) : own.description;
  async function validate(value: unknown) {
    const checked = (await schema.validate?.(value)) ?? { success: true, value };
    return checked.success ? checked : { issues: [checked.error] };
  }
  return (call) => ({
    description,
    input: { "~standard": { validate, jsonSchema: { input: () => input, output: () => input } } },
    output,
    async run(given, { callId, signal }) {
      const result = execute.call(own, given as never, { ...call!, toolCallId: callId, abortSignal: signal });
      if (!(Symbol.asyncIterator in Object(result))) return result;
      // A tool that streams gives its whole result last.
      let last: unknown;
      for await (last of result);
      return last;
    },
  });
}

function told({ value, error, logs, changes, images, warnings = [] }: Outcome): CodeResult {
  const more = {
    logs: logs.map(({ text }) => text),
    changed: changes.map(({ path }) => path),
    warnings: images ? [...warnings, "Pictures cannot be shown through this tool."] : warnings,
  };
  const main = error ? { error: { code: error.code, message: error.message, line: error.line } } : { value };
  return { ...main, ...Object.fromEntries(Object.entries(more).filter(([, list]) => list.length > 0)) };
}
