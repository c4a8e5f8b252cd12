// What a host is given, and what it gives back. Results keep the names that tools and MCP show.

export type Effect = "read" | "web" | "write" | "command" | "server";
export type Language = "javascript" | "python";
export type JsonSchema = Record<string, unknown>;

/** Such as `{ timeout: "5s", maxCalls: 500 }`. */
export type Limits = Record<string, number | string>;

/** A call failed. An Action can throw one, to give a script a `code` that it can act on. */
export class TurnboxError extends Error {
  override readonly name = "TurnboxError";
  readonly code: string;
  readonly approvalId?: string;

  constructor(code: string, message: string, approvalId?: string) {
    super(message);
    this.code = code;
    if (approvalId) this.approvalId = approvalId;
  }
}

/** A turn's authority. With none of these it can only compute and read. */
export interface Grant {
  workspace?: string;
  access?: "read-only" | "approval" | "full";
  allow?: readonly string[];
  ask?: readonly string[];
  deny?: readonly string[];
  fromNothing?: boolean;
  agent?: string;
  language?: Language;
  imports?: "sdk" | "workspace";
  sandbox?: "none" | "native" | "docker" | Record<string, object>;
  scriptsAsk?: boolean;
  pauseUnattended?: boolean;
  record?: boolean;
  secrets?: readonly string[];
  passEnv?: readonly string[];
  without?: readonly ("code" | "servers" | "web")[];
  tools?: readonly string[];
  planning?: boolean;
  checkpoints?: boolean;
  checkpointMaxBytes?: number;
  timeZone?: string;
  locale?: string;
  pauseRepeats?: boolean;
  outsideWrites?: boolean;
  worktree?: boolean;
  worktreeSetup?: string;
  doneWhen?: { files?: string[]; todo?: boolean; subtasks?: boolean; command?: string };
}

/** A line that a script printed. */
export interface Log {
  level: string;
  text: string;
}

/** Why a script failed. With the code `approval_pending`, it has only paused. */
export interface ScriptError {
  code: string;
  message: string;
  line: number | null;
  column: number | null;
  stack: string | null;
  approval_id?: string;
}

/** How a run ended. A script's failure is here, and is not thrown. */
export type Outcome<Value = unknown> = (
  { ok: true; value: Value; error?: undefined } | { ok: false; value: null; error: ScriptError }
) & {
  logs: Log[];
  calls: { name: string; ok: boolean; action?: string; error?: string; duration_ms: number }[];
  changes: { path: string; kind: string; change_id: string | null }[];
  images?: { media_type: string; data: string }[];
  warnings?: string[];
  run_id?: string;
  diff?: string;
  notice?: string;
  duration_ms: number;
};

/** A tool, as a model is to be told of it. */
export interface ToolInfo {
  name: string;
  description: string;
  input_schema: JsonSchema;
  output_schema?: JsonSchema;
  is_read_only: boolean;
  is_destructive: boolean;
  is_open_world: boolean;
}

/** A call that needs a person's approval. A model wrote its `input`. */
export interface ApprovalRequest {
  tenant?: string;
  agent: string;
  turn_id: string;
  call_id: string;
  tool: string;
  input: unknown;
  sandbox: string;
  reason: string;
  line: { number: number; text: string } | null;
  diff: string | null;
  rules: string[];
}

/** A question that waits in the state folder. Its times are in RFC 3339. */
export interface PendingApproval {
  id: string;
  run_id: string | null;
  asked: string;
  expires: string;
  request: ApprovalRequest;
}

/** `refusal` is a no, with a reason that the agent is told. Anything that is not plainly a yes is a no. */
export type Decision = boolean | "once" | "always" | "rule" | "later" | "no" | { refusal: string };

export type Approver = (request: ApprovalRequest, context: { signal: AbortSignal }) => Decision | Promise<Decision>;
