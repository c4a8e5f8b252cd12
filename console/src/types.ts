// What the host's routes give, as far as the page uses it.

export type Failure = { code: string; message: string; line?: number | null; stack?: string | null };
export type ScriptLine = { number: number; text: string };

export type Approval = {
  id: string;
  agent: string;
  call: string;
  input: unknown;
  diff: string | null;
  reason: string | null;
  line: ScriptLine | null;
  run_id: string | null;
  workspace: string | null;
  sandbox: string | null;
  asked: string;
  expires: string;
};

export const STATUSES = ["running", "paused", "succeeded", "failed", "interrupted", "expired"] as const;

export type RunSummary = {
  run_id: string;
  agent: string;
  call: string;
  about: string;
  status: (typeof STATUSES)[number];
  error_code: string | null;
  started: string;
  duration_ms: number;
  call_count: number;
  change_count: number;
};

export type Call = {
  name: string;
  target: string;
  decision: string;
  decisions: { operation: string; target: string; refusal: string | null }[];
  line: ScriptLine | null;
  started_ms: number;
  duration_ms: number | null;
  error: Failure | null;
};

export type Outcome = {
  ok: boolean;
  value: unknown;
  error?: Failure & { approval_id?: string };
  logs: { level: string; text: string }[];
  images?: { media_type: string; data: string }[];
  warnings?: string[];
  diff?: string;
};

export type Run = RunSummary & {
  workspace: string | null;
  source: string | null;
  language: string;
  input: unknown;
  calls: Call[];
  outcome: Outcome | null;
  result: unknown;
  error: (Failure & { approval_id?: string }) | null;
  under_way: string[];
  has_record: boolean;
  omissions: string[];
  waits_for: string | null;
};

export type Difference = { diff: string; skipped: string[]; warning?: string };

export type Agent = {
  name: string;
  status: string;
  paused: boolean;
  detail: string | null;
  access: "read-only" | "approval" | "full";
  access_from: "operator" | "configuration";
  workspace: string | null;
  branch: string | null;
  runner: boolean;
  wakes: number;
};

export type ChatSummary = { chat_id: string; agent: string; title: string; updated: string };

export type AgentInFull = Agent & {
  rules: Record<"deny" | "ask" | "allow", string[]>;
  remembered: { id: string; rule?: string | null; tool?: string; input?: unknown }[];
  jobs: { id: string; command: string }[];
  pending: { wake_id: string; reason: string; status: string; due: string | null; about: string | null }[];
  chats: ChatSummary[];
};

export type Chat = ChatSummary & {
  messages: { message_id: string; role: string; author: string; text: string; attachments: string[]; time: string }[];
  next_before: string | null;
  question_id: string | null;
};

export type Checkpoint = {
  id: string;
  time: string;
  agent: string;
  before: string;
  skipped: string | null;
  undone: boolean;
};

export type Preview = {
  time: string;
  changes: { path: string; kind: string }[];
  left_alone: string[];
  digest: string;
  since: Difference;
};
