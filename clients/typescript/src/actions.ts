// The caller's own functions, as Actions.

import { TurnboxError, type Effect, type JsonSchema } from "./types.ts";

type Issue = { message: string; path?: readonly (PropertyKey | { key: PropertyKey })[] };
type Checked<Value> = { value: Value; issues?: undefined } | { issues: readonly Issue[] };

/** A schema of zod, or of any library that follows Standard Schema and can give JSON Schema. */
interface StandardSchema<Value> {
  "~standard": {
    validate(value: unknown): Checked<Value> | Promise<Checked<Value>>;
    jsonSchema?: Record<"input" | "output", (options: { target: string }) => JsonSchema>;
  };
}

export type Schema<Value = unknown> = StandardSchema<Value> | JsonSchema;

/** Who is calling. */
export interface Context {
  tenant: string | null;
  agent: string;
  turnId: string;
  /** The same if a run is resumed, so it can be the key that keeps a payment from being made twice. */
  callId: string;
  /** Aborted when nobody waits for the result any more. */
  readonly signal: AbortSignal;
}

/** A function that scripts can call as `tools.NAME`. Unless its effect is "read", it needs approval. */
export interface Action<Input = any> {
  description?: string;
  input?: Schema<Input>;
  output?: Schema;
  effect?: Effect;
  run(input: Input, context: Context): unknown;
}

export type Actions = Record<string, Action>;

/** Gives an Action back as it is, with the type of its input taken from its schema. */
export const action = <Input>(own: Action<Input> & { input: StandardSchema<Input> }): Action<Input> => own;

const standard = (schema?: Schema) =>
  schema && "~standard" in schema ? (schema as StandardSchema<unknown>)["~standard"] : undefined;

function jsonSchema(name: string, schema: Schema, side: "input" | "output"): JsonSchema {
  const own = standard(schema);
  if (!own) return schema as JsonSchema;
  const trouble = `The ${side} of ${name} gives no JSON Schema`;
  if (!own.jsonSchema) throw new TypeError(`${trouble}. Use zod 4.2 or later, or pass a JSON Schema.`);
  try {
    return own.jsonSchema[side]({ target: "draft-2020-12" });
  } catch (cause) {
    throw new TypeError(`${trouble} (${cause}). Use JSON's own types, such as text for a date.`, { cause });
  }
}

const declarations = new WeakMap<Action, object>();

/** As the protocol has it. */
export function declare(name: string, own: Action): object {
  if (typeof own?.run !== "function") throw new TypeError(`The Action ${name} has no function \`run\`.`);
  const declaration = declarations.get(own) ?? {
    description: own.description,
    input_schema: jsonSchema(name, own.input ?? { type: "object" }, "input"),
    output_schema: own.output && jsonSchema(name, own.output, "output"),
    effect: own.effect,
    checks_patterns: standard(own.input) !== undefined,
  };
  declarations.set(own, declaration);
  return { name, ...declaration };
}

/** The host has checked the JSON Schema. A library's own schema adds its defaults, refinements and transforms. */
export async function run(own: Action, input: unknown, context: Context): Promise<unknown> {
  const checked = (await standard(own.input)?.validate(input)) ?? { value: input };
  if (!checked.issues) return own.run(checked.value, context);
  const place = ({ path = [] }: Issue) => path.map((it) => String(typeof it === "object" ? it.key : it)).join(".");
  const issues = checked.issues.map((issue) => [place(issue), issue.message].filter(Boolean).join(": "));
  throw new TurnboxError("bad_request", `The input is wrong. ${issues.join("; ")}.`);
}
