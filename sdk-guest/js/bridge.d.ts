/**
 * What the SDK needs from wherever it runs: the WIT interfaces, in JavaScript's terms.
 * A function may answer at once or with a promise, and fails by throwing an `SdkError`.
 */
import type { ActionSummary, CommandResult, Entry, Failure, File, Hit, Receipt, Touched, WatchEvent } from "@arg/sdk";

type Answer<T> = T | Promise<T>;

export type Form = "text" | "bytes";
export type Content = string | Uint8Array;
/** A revision, null for a file that must be absent, or undefined for any. */
export type Precondition = string | null | undefined;

export interface Change {
  id: string | null;
  paths: Touched[];
}

export interface Workspace {
  read(path: string): Answer<string>;
  readJson(path: string): Answer<string>;
  readBytes(path: string): Answer<Uint8Array>;
  readFile(path: string, form: Form): Answer<File<Content> & { size: number }>;
  readMany(paths: string[], form: Form): Answer<(File<Content> | { error: Failure })[]>;
  list(path: string): Answer<Entry[]>;
  info(path: string): Answer<Entry | null>;
  exists(path: string): Answer<boolean>;
  glob(pattern: string, cwd: string | undefined, exclude: string[]): Answer<string[]>;
  search(
    pattern: string,
    path: string | undefined,
    include: string[],
    regex: boolean,
    caseSensitive: boolean,
  ): Answer<Hit[]>;
  write(path: string, content: Content, expect: Precondition): Answer<Change>;
  writeJson(path: string, json: string, expect: Precondition): Answer<Change>;
  writeMany(updates: { path: string; content?: Content; expect: Precondition }[]): Answer<Change>;
  edit(
    path: string,
    oldText: string,
    newText: string,
    replaceAll: boolean,
    revision: string | undefined,
  ): Answer<{ change: Change; replacements: number }>;
  applyPatch(patch: string): Answer<Change>;
  mkdir(path: string): Answer<Change>;
  move(from: string, to: string, overwrite: boolean): Answer<Change>;
  copy(from: string, to: string, overwrite: boolean): Answer<Change>;
  remove(path: string, recursive: boolean): Answer<Change>;
  watch(path: string): Answer<number>;
  poll(watcher: number): Answer<WatchEvent[]>;
}

export interface Actions {
  list(query: string | undefined): Answer<ActionSummary[]>;
  schema(id: string): Answer<string>;
  describe(id: string): Answer<{ summary: ActionSummary; inputSchema: string; outputSchema: string }>;
  run(id: string, input: string): Answer<Receipt>;
  runBatch(ids: string[], inputs: string[]): Answer<Receipt[]>;
  getRun(runId: string): Answer<Receipt>;
  listRuns(): Answer<Receipt[]>;
}

export interface Bridge {
  workspace: Workspace;
  actions: Actions;
  turn: { principal(): Answer<{ kind: string; id: string; name: string }> };
  command(
    command: string,
    cwd: string | undefined,
    timeoutSec: number | undefined,
    stdin: string | undefined,
  ): Answer<CommandResult>;
  /** Runs the tool that stands behind an SDK method. */
  tool(method: string, input: string): Answer<Receipt>;
  /** Makes the error to throw for a failure that the host reported. */
  failure(failure: Failure): Error;
  /** Counts a call whose arguments were wrong, and fails. */
  misused(method: string, problem: string): Answer<never>;
  /** Counts a call that the host does not offer, and fails. */
  unsupported(method: string): Answer<never>;
}
