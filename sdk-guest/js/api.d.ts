/** The JSON value given with `--input`, or undefined. An integer over 2^53 is a BigInt. */
declare var input: any;

/**
 * What a script can reach. Each method of `fs`, `actions`, `auth` and `code` is one call of the
 * run's budget, and rejects with an `SdkError`.
 */
declare module "@arg/sdk" {
  export type ErrorCode =
    | "permission_denied"
    | "approval_pending"
    | "unsupported_capability"
    | "budget_exceeded"
    | "import_refused"
    | "syntax_error"
    | "script_error"
    | "timeout"
    | "memory_exceeded"
    | "too_large"
    | "bad_request"
    | "not_found"
    | "already_exists"
    | "conflict"
    | "binary_file"
    | "outside_workspace"
    | "blocked"
    | "busy"
    | "folder_change_pending"
    | "recovery_required"
    | "invalid_document"
    | "password_required"
    | "plugin_error"
    | "unavailable"
    | "cancelled"
    | "internal";

  /** Why a call was rejected. Left uncaught, one from the host gives the run its code. */
  export class SdkError extends Error {
    constructor(code: ErrorCode, message: string);
    code: ErrorCode;
  }

  /** An error as data, where one failure does not reject the call. */
  export interface Failure {
    code: ErrorCode;
    message: string;
  }

  /** One of these, or any WHATWG label, such as `windows-1252` or `shift_jis`. */
  export type Encoding = "utf-8" | "base64" | "bytes" | (string & {});
  export type Content<E extends Encoding> = E extends "bytes" ? Uint8Array : string;
  export type Data = string | ArrayBuffer | ArrayBufferView;

  export interface File<C = string> {
    path: string;
    content: C;
    /** The SHA-256 of the file's bytes. */
    revision: string;
    error?: undefined;
  }

  export interface Unreadable {
    path: string;
    error: Failure;
    content?: undefined;
  }

  export interface Entry {
    name: string;
    path: string;
    type: "file" | "folder";
    size: number;
    /** An ISO 8601 time. */
    modified: string;
  }

  export interface WriteOptions {
    /** Write only if the file has this revision; otherwise `conflict`. */
    baseRevision?: string;
    /** Write only if nothing is there; otherwise `already_exists`. */
    createOnly?: boolean;
    /** How text is stored. `base64` decodes a string before it is written. */
    encoding?: Encoding;
    /** Its permissions, such as 0o755. By default a file keeps its own. */
    mode?: number;
  }

  export interface Update extends WriteOptions {
    path: string;
    /** Null removes the file. */
    content: Data | null;
  }

  export interface Touched {
    path: string;
    /** Null for a folder or a removed file. */
    revision: string | null;
  }

  export interface Changed {
    /** The journal's name for the change. Null if it is only staged, or if nothing changed. */
    change_id: string | null;
  }

  export interface SearchOptions {
    /** The file or folder to search. */
    path?: string;
    /** Search only the files that match one of these globs. */
    include?: string | string[];
    regex?: boolean;
    caseSensitive?: boolean;
    encoding?: string;
  }

  export interface Hit {
    path: string;
    /** From 1. */
    line: number;
    text: string;
  }

  export type ParsedPath = Record<"root" | "dir" | "base" | "ext" | "name", string>;

  export interface WatchEvent {
    type: "initial" | "created" | "modified" | "deleted";
    path: string;
  }

  /** Stops a watch. Await it first to hear of a refusal where the watch starts. */
  export type StopWatching = (() => void) & PromiseLike<() => void>;

  /** A file's bytes, a piece at a time. It can be gone through once. */
  export interface FileStream extends Iterable<Uint8Array>, AsyncIterable<Uint8Array> {
    /** Without their endings. Bytes that are not of the encoding become U+FFFD. */
    lines(options?: { encoding?: string }): IteratorObject<string>;
  }

  export interface Edit {
    path: string;
    old: string;
    new: string;
    replaceAll?: boolean;
    baseRevision?: string;
    encoding?: string;
  }

  /** The workspace's files. Paths are relative to its root, and writes create their folders. */
  export const fs: {
    read<E extends Encoding = "utf-8">(path: string, options?: { encoding?: E }): Promise<Content<E>>;
    /** An integer over 2^53 is a BigInt. */
    readJSON<T = any>(path: string, options?: { encoding?: string }): Promise<T>;
    /** A negative `offset` counts from the end. */
    readBytes(path: string, options?: { offset?: number; length?: number }): Promise<Uint8Array>;
    /** Opens a file of any size. Going through it costs no further call. */
    stream(path: string): Promise<FileStream>;
    readFile<E extends Encoding = "utf-8">(
      path: string,
      options?: { encoding?: E },
    ): Promise<File<Content<E>> & { size: number }>;
    /** Reads any number of files in one call. */
    readMany<E extends Encoding = "utf-8">(
      paths: readonly string[],
      options?: { encoding?: E },
    ): Promise<(File<Content<E>> | Unreadable)[]>;
    write(path: string, content: Data, options?: WriteOptions): Promise<Touched & Changed>;
    /** Adds to a file's end, or creates it. */
    append(path: string, content: Data, options?: { encoding?: Encoding }): Promise<Touched & Changed>;
    /** Keeps the layout and the digits of a file that the run has read. Any other is indented by two. */
    writeJSON(path: string, value: unknown, options?: Omit<WriteOptions, "mode">): Promise<Touched & Changed>;
    /** Sets one place, such as `/scripts/test`, or with `/files/-` adds to an array. Every other byte stays. */
    editJSON(
      path: string,
      pointer: string,
      value: unknown,
      options?: { baseRevision?: string; encoding?: string },
    ): Promise<Touched & Changed>;
    /** Writes and removes any number of files in one call: all of them or none. */
    writeMany(updates: readonly Update[]): Promise<Changed & { files: Touched[] }>;
    /** Replaces literal text, which must stand in one place unless `replaceAll` is set. */
    edit(
      path: string,
      oldText: string,
      newText: string,
      options?: { replaceAll?: boolean; baseRevision?: string; encoding?: string },
    ): Promise<Touched & Changed & { replacements: number }>;
    /** Makes any number of edits in one call, in order: all of them or none. */
    editMany(edits: readonly Edit[]): Promise<Changed & { files: Touched[]; replacements: number }>;
    /** Applies a unified diff, a git diff or a `*** Begin Patch` patch: all of it or none. */
    applyPatch(patch: string): Promise<Changed & { files: Touched[] }>;
    list(path?: string): Promise<Entry[]>;
    info(path: string): Promise<Entry | null>;
    infoMany(paths: readonly string[]): Promise<(Entry | null)[]>;
    exists(path: string): Promise<boolean>;
    /** Files, sorted; folders if the pattern ends with `/`. */
    glob(pattern: string, options?: { cwd?: string; exclude?: string | string[] }): Promise<string[]>;
    /** Literal and any-case by default. A RegExp brings its own case rule. */
    search(query: string | RegExp, options?: SearchOptions): Promise<Hit[]>;
    mkdir(path: string): Promise<Touched & Changed>;
    move(from: string, to: string, options?: { overwrite?: boolean }): Promise<Touched & Changed>;
    /** Moves or renames any number of files in one call, in order: all of them or none. */
    moveMany(
      moves: readonly { from: string; to: string; overwrite?: boolean }[],
    ): Promise<Changed & { files: Touched[] }>;
    copy(from: string, to: string, options?: { overwrite?: boolean }): Promise<Touched & Changed>;
    remove(path: string, options?: { recursive?: boolean }): Promise<Touched & Changed>;
    /** The same as `remove`. */
    delete(path: string, options?: { recursive?: boolean }): Promise<Touched & Changed>;
    /** Polls a file or a folder while the script runs: every 250 ms by default. */
    watch(
      path: string,
      callback: (event: WatchEvent) => unknown,
      options?: { intervalMs?: number; emitInitial?: boolean },
    ): StopWatching;
    /** Rejects with `unsupported_capability`. */
    open(...args: unknown[]): Promise<never>;
  };

  /** The input and output of each installed Action, by id. */
  export interface Actions {}

  export type ActionId = keyof Actions | (string & {});
  export type InputOf<Id> = Id extends keyof Actions
    ? Actions[Id] extends { input: infer Input }
      ? Input
      : never
    : unknown;
  export type OutputOf<Id> = Id extends keyof Actions
    ? Actions[Id] extends { output: infer Output }
      ? Output
      : never
    : any;

  export type Receipt<Output = any> = { runId: string; actionId: string } & (
    { status: "succeeded"; output: Output; error: null } | { status: "failed"; output: null; error: Failure }
  );

  export interface ActionSummary {
    id: string;
    description: string;
    scope: "read" | "write";
  }

  export type JsonSchema = Record<string, any>;

  /** Every tool, as an Action. A refusal rejects; an Action that ran and failed gives a receipt. */
  export const actions: {
    list(options?: { query?: string }): Promise<ActionSummary[]>;
    /** The JSON Schema of the Action's input. */
    schema(id: ActionId): Promise<JsonSchema>;
    describe(id: ActionId): Promise<ActionSummary & { inputSchema: JsonSchema; outputSchema: JsonSchema }>;
    run<Id extends ActionId>(id: Id, input?: InputOf<Id>): Promise<Receipt<OutputOf<Id>>>;
    /** Runs 1 to 50 Actions, for one call each. If any is refused, none runs. */
    runBatch(items: readonly { actionId: ActionId; input?: unknown }[]): Promise<{ results: Receipt[] }>;
    getRun(runId: string): Promise<Receipt>;
    /** This agent's recent runs, newest first. */
    listRuns(): Promise<Receipt[]>;
  };

  export type Tool<Id> =
    {} extends InputOf<Id>
      ? (input?: InputOf<Id>) => Promise<OutputOf<Id>>
      : (input: InputOf<Id>) => Promise<OutputOf<Id>>;
  /** Between a server's name and its tool's. */
  export type Joint = "__" | ".";

  /** Calls any tool, plugin or MCP server: `await tools.NAME(input)` gives its output, or throws its error. */
  export const tools: { [Id in keyof Actions]: Tool<Id> } & {
    [Server in keyof Actions extends infer Id ? (Id extends `${infer Name}${Joint}${string}` ? Name : never) : never]: {
      [Id in keyof Actions as Id extends `${Server}${Joint}${infer Name}` ? Name : never]: Tool<Id>;
    };
  };

  export type HeadersInit = Record<string, string> | Iterable<readonly [string, string]>;

  export class Headers {
    constructor(headers?: HeadersInit);
    get(name: string): string | null;
    has(name: string): boolean;
    set(name: string, value: string): void;
    append(name: string, value: string): void;
    delete(name: string): void;
    getSetCookie(): string[];
    forEach(visit: (value: string, name: string, headers: Headers) => void): void;
    entries(): IterableIterator<[string, string]>;
    keys(): IterableIterator<string>;
    values(): IterableIterator<string>;
    [Symbol.iterator](): IterableIterator<[string, string]>;
  }

  export class Response {
    constructor(body?: unknown, options?: { status?: number; statusText?: string; headers?: HeadersInit });
    readonly ok: boolean;
    readonly status: number;
    readonly statusText: string;
    readonly headers: Headers;
    /** After any redirects. */
    readonly url: string;
    readonly redirected: boolean;
    readonly bodyUsed: boolean;
    text(): Promise<string>;
    json(): Promise<any>;
    bytes(): Promise<Uint8Array>;
    arrayBuffer(): Promise<ArrayBuffer>;
    clone(): Response;
  }

  export interface FetchOptions {
    method?: string;
    /** A value may hold `{{secret:NAME}}`, which the host fills in. get_workspace lists the names. */
    headers?: HeadersInit;
    /** Text, bytes or URLSearchParams. A plain object or an array is sent as JSON. */
    body?: string | object | null;
    redirect?: "follow" | "manual" | "error";
    signal?: { readonly aborted: boolean } | null;
  }

  /** An HTTP request to a web API, as the web's fetch. It needs full access or an `http` rule. */
  export const fetch: (url: string | { href: string }, options?: FetchOptions) => Promise<Response>;

  /** This agent's own JSON values, which are kept and remembered between runs and turns: up to 16 MiB. */
  export const store: {
    /** Null if the key has none. */
    get<T = any>(key: string): Promise<T | null>;
    set(key: string, value: unknown): Promise<void>;
    /** Gives whether the key had a value. */
    delete(key: string): Promise<boolean>;
    /** The keys, sorted. */
    list(prefix?: string): Promise<string[]>;
  };

  /** POSIX paths. These are pure, and cost no call. */
  export const path: {
    join(...parts: string[]): string;
    dirname(path: string): string;
    basename(path: string, suffix?: string): string;
    extname(path: string): string;
    relative(from: string, to: string): string;
    normalize(path: string): string;
    /** The current folder is the workspace's root, `/`. */
    resolve(...paths: string[]): string;
    isAbsolute(path: string): boolean;
    parse(path: string): ParsedPath;
    format(parts: Partial<ParsedPath>): string;
    matchesGlob(path: string, pattern: string): boolean;
    toNamespacedPath(path: string): string;
    sep: "/";
    delimiter: ":";
    posix: Omit<typeof path, "posix">;
  };

  export const auth: {
    /** Whose turn this is. */
    principal(): Promise<{ kind: string; id: string; name: string }>;
  };

  export interface CommandResult {
    /** `completed` if the exit code is 0. */
    status: "completed" | "failed";
    /** Null if it was killed. */
    exit_code: number | null;
    timed_out: boolean;
    stdout: string;
    stderr: string;
    /** Whether a stream had over 8 MiB, and its middle was left out. */
    truncated: boolean;
    duration_ms: number;
  }

  export const code: {
    /** Runs a shell command to its end, in 120 s by default. Needs full access. */
    run(command: string, options?: { cwd?: string; timeoutSec?: number; stdin?: string }): Promise<CommandResult>;
  };

  export interface Server {
    /** The same as `name`. */
    id: string;
    name: string;
    command: string;
    port: number;
    /** Null if the port is in a container or on another machine. */
    url: string | null;
    status: "starting" | "running" | "restarting" | "failed" | "stopped";
    restarts: number;
    /** For the tool `shell_output`. */
    spool_id: string | null;
  }

  /** Servers outlive the turn, and are started again if they exit. Needs full access. */
  export const servers: {
    /** Resolves once the port is open. */
    start(options: {
      command: string;
      port: number;
      name?: string;
      cwd?: string;
      timeoutSec?: number;
    }): Promise<Server>;
    list(): Promise<Server[]>;
    get(server: string | { id: string }): Promise<Server>;
    stop(server: string | { id: string }): Promise<Server>;
  };

  /** Where a reading or a search goes on. Give it back as the options. */
  export interface DocumentCursor {
    path: string;
    start_page: number;
    end_page?: number;
    start_character?: number;
  }

  /** PDFs as text, and Word, PowerPoint, Excel and OpenDocument files (docx, pptx, xlsx, odt) as Markdown. A slide or a sheet is a page. */
  export const documents: {
    inspect(
      path: string,
      options?: { password?: string },
    ): Promise<{
      page_count: number;
      image_only: boolean;
      encrypted: boolean;
      metadata: Record<string, string>;
      outline: { title: string; level: number; page: number | null }[];
      warning?: string;
    }>;
    /** Gives up to 12 pages and 40,000 characters. */
    read(
      path: string,
      options?: { startPage?: number; endPage?: number; startCharacter?: number; password?: string } | DocumentCursor,
    ): Promise<{
      pages: {
        page: number;
        text: string;
        problem?: "image_only" | "mostly_image" | "unmapped_fonts" | "xfa_form" | "damaged";
        links?: { text: string; url: string }[];
      }[];
      page_count: number;
      truncated: boolean;
      next: DocumentCursor | null;
      warning?: string;
    }>;
    /** Draws a PDF's page, from 1, as a PNG. `image.show` lets the model see it. */
    render(path: string, options?: { page?: number; width?: number; password?: string }): Promise<Uint8Array>;
    /** Finds literal text in any letter case, across line breaks. */
    search(
      path: string,
      query: string,
      options?: { startPage?: number; limit?: number; password?: string } | DocumentCursor,
    ): Promise<{ matches: { page: number; text: string }[]; next: DocumentCursor | null; warning?: string }>;
  };

  export interface Chat {
    chat_id: string;
    /** Who answers in it. */
    agent: string;
    title: string;
    updated: string;
  }

  export interface ChatMessage {
    message_id: string;
    chat_id: string;
    role: "agent" | "operator" | "host";
    author: string;
    text: string;
    attachments: string[];
    time: string;
  }

  export interface ChatReceipt {
    chat_id: string;
    call_id: string;
    status: "queued" | "held" | "running" | "waiting" | "completed" | "failed" | "cancelled";
    message_id?: string;
    reply: string | null;
    /** Why it is not getting on, such as that the agent has no runner. */
    detail?: string;
  }

  /** A message gives its agent a turn, with no more authority than this one. Sending needs full access. */
  export const chat: {
    list(options?: { limit?: number }): Promise<Chat[]>;
    search(query: string, options?: { limit?: number }): Promise<ChatMessage[]>;
    get(
      chat: string | { chat_id: string },
      options?: { limit?: number; before?: string },
    ): Promise<Chat & { messages: ChatMessage[]; next_before: string | null }>;
    /** Of a call, or of a chat's latest. */
    status(call: string | { call_id: string }): Promise<ChatReceipt>;
    create(options?: { agent?: string; title?: string }): Promise<Chat>;
    /** Makes a chat, and sends its first message. */
    start(options: { message: string; agent?: string; title?: string; attachments?: string[] }): Promise<ChatReceipt>;
    send(
      chat: string | { chat_id: string },
      message: string,
      options?: { attachments?: string[] },
    ): Promise<ChatReceipt>;
    /** The same as `send`. */
    continue(
      chat: string | { chat_id: string },
      message: string,
      options?: { attachments?: string[] },
    ): Promise<ChatReceipt>;
  };

  export interface Checkout {
    agent: string;
    path: string;
    private: boolean;
    branch: string | null;
    base_branch: string | null;
    repo_path: string;
    ahead: number | null;
  }

  /** `deny` beats `ask`, which beats `allow`. */
  export interface Rules {
    access: "read-only" | "approval" | "full";
    deny: string[];
    ask: string[];
    allow: string[];
    scripts_ask: boolean;
    /** The hosts of each. */
    secrets: Record<string, string[]>;
  }

  /** This agent's checkout, and then the worktrees of the others in its repository. */
  export const workspace: { list(): Promise<Checkout[]> };

  /** Seconds, or a time such as "10m". */
  export type Time = number | string;
  export type TodoItem = { text: string; status?: "pending" | "in_progress" | "done" };
  export type Lock = { path: string; holder: string; expires: string };
  export type Finished = { status: "finished"; chat_id: string; message_id: string; warning?: string };
  export type Scheduled = { wake_id?: string; due?: string; warning?: string };

  /** The turn's own tools. Once one has ended the turn, every further call is refused. */
  export const turn: {
    finish(summary: string | { summary?: string; replyMessageId?: string }): Promise<Finished>;
    /** Needs full access. */
    wait(
      options: ({ after: Time } | { taskId: string } | { jobId: string }) & { timeout?: Time; note: string },
    ): Promise<Scheduled & { status: "waiting" | "met"; evidence?: any }>;
    /** Needs full access. */
    remind(options: { after: Time; note: string }): Promise<Scheduled & { status: "scheduled" }>;
    saveNotes(notes: string): Promise<{ truncated: boolean; dropped_chars: number }>;
    todo(change?: TodoItem[] | { items?: TodoItem[]; done?: number[] }): Promise<{ items: TodoItem[]; open: number }>;
    clarify(question: string): Promise<{ answer: string }>;
    getWorkspace(): Promise<Checkout & { rules: Rules }>;
    listWorkspaces(): Promise<{ workspaces: Checkout[] }>;
    lockFiles(
      paths: string[],
      options?: { ttl?: Time },
    ): Promise<{ locks: Lock[]; rewritten?: Record<string, string> }>;
    unlockFiles(paths?: string[]): Promise<{ locks: Lock[]; rewritten?: Record<string, string> }>;
    listLocks(): Promise<{ locks: Lock[] }>;
    /** Refused: a planning turn is ended by a direct call. */
    answerUser(answer: string): Promise<never>;
    /** Likewise. */
    submitPlan(plan: object): Promise<never>;
  };

  /** A namespace whose every method rejects with `unsupported_capability`. */
  export interface Unsupported {
    (...args: unknown[]): Promise<never>;
    readonly [member: string]: Unsupported;
  }

  export const host: Unsupported;
  export const db: Unsupported;
  export const ui: Unsupported;
  export const integrations: Unsupported;
}
