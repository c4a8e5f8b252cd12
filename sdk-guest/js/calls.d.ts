// Generated from core/src/dispatch/call.rs.

export interface Calls {
  "fs.read"(path: string, encoding: string | null | undefined): string;
  "fs.readJSON"(path: string, encoding: string | null | undefined): any;
  "fs.readBytes"(path: string): string | Uint8Array;
  "fs.readPart"(path: string, offset: number, length: number | null | undefined): string | Uint8Array;
  "fs.stream"(path: string): number;
  "fs.readFile"(path: string, form: "text" | "bytes", encoding: string | null | undefined): {
    path: string;
    content: string | Uint8Array;
    size: number;
    revision: string;
  };
  "fs.readMany"(paths: Array<string>, form: "text" | "bytes", encoding: string | null | undefined): Array<{
    path: string;
    content: string | Uint8Array;
    size: number;
    revision: string;
  } | {
    /** Why something was refused or failed. */
    error: {
      /** What kind of failure it is. */
      code: "permission_denied" | "approval_pending" | "unsupported_capability" | "budget_exceeded" | "import_refused" | "syntax_error" | "script_error" | "timeout" | "memory_exceeded" | "too_large" | "bad_request" | "not_found" | "already_exists" | "conflict" | "binary_file" | "outside_workspace" | "blocked" | "busy" | "folder_change_pending" | "recovery_required" | "invalid_document" | "password_required" | "plugin_error" | "unavailable" | "cancelled" | "internal";
      /** What happened, where, and what to do next. */
      message: string;
    };
  }>;
  "fs.list"(path: string): Array<{
    name: string;
    path: string;
    type: "file" | "folder";
    /** In bytes; 0 for a folder. */
    size: number;
    /** When it last changed, in RFC 3339. */
    modified: string;
  }>;
  "fs.info"(path: string): {
    name: string;
    path: string;
    type: "file" | "folder";
    /** In bytes; 0 for a folder. */
    size: number;
    /** When it last changed, in RFC 3339. */
    modified: string;
  } | null;
  "fs.infoMany"(paths: Array<string>): Array<{
    name: string;
    path: string;
    type: "file" | "folder";
    /** In bytes; 0 for a folder. */
    size: number;
    /** When it last changed, in RFC 3339. */
    modified: string;
  } | null>;
  "fs.exists"(path: string): boolean;
  "fs.glob"(pattern: string, cwd: string | null | undefined, exclude: Array<string>): Array<string>;
  "fs.search"(pattern: string, path: string | null | undefined, include: Array<string>, is_regex: boolean, is_case_sensitive: boolean, encoding: string | null | undefined): Array<{
    path: string;
    /** From 1. */
    line: number;
    /** The lines before it, as many as `context` asks for. */
    before?: Array<string>;
    /** The line; of a long one, the part around the match. */
    text: string;
    /** Those after it. */
    after?: Array<string>;
  }>;
  "fs.write"(path: string, content: string | Uint8Array, expect: "any" | "absent" | {
    revision: string;
  }, encoding: string | null | undefined, mode: number | null | undefined): {
    /** Null if the change is only staged, or if nothing had to change. */
    change_id: string | null;
    files: Array<{
      path: string;
      revision: string | null;
    }>;
  };
  "fs.append"(path: string, content: string | Uint8Array, encoding: string | null | undefined): {
    /** Null if the change is only staged, or if nothing had to change. */
    change_id: string | null;
    files: Array<{
      path: string;
      revision: string | null;
    }>;
  };
  "fs.writeJSON"(path: string, json: string, expect: "any" | "absent" | {
    revision: string;
  }, encoding: string | null | undefined): {
    /** Null if the change is only staged, or if nothing had to change. */
    change_id: string | null;
    files: Array<{
      path: string;
      revision: string | null;
    }>;
  };
  "fs.editJSON"(path: string, pointer: string, json: string, expect: "any" | "absent" | {
    revision: string;
  }, encoding: string | null | undefined): {
    /** Null if the change is only staged, or if nothing had to change. */
    change_id: string | null;
    files: Array<{
      path: string;
      revision: string | null;
    }>;
  };
  "fs.writeMany"(updates: Array<{
    path: string;
    /** Null removes the file. */
    content: string | Uint8Array | null | undefined;
    /** What must hold of a file for a write to go ahead. */
    expect: "any" | "absent" | {
      revision: string;
    };
    /** A WHATWG label, if the caller gave one. */
    encoding: string | null | undefined;
    mode: number | null | undefined;
  }>): {
    /** Null if the change is only staged, or if nothing had to change. */
    change_id: string | null;
    files: Array<{
      path: string;
      revision: string | null;
    }>;
  };
  "fs.edit"(path: string, old_text: string, new_text: string, replace_all: boolean, revision: string | null | undefined, encoding: string | null | undefined): {
    change: {
      /** Null if the change is only staged, or if nothing had to change. */
      change_id: string | null;
      files: Array<{
        path: string;
        revision: string | null;
      }>;
    };
    replacements: number;
  };
  "fs.editMany"(edits: Array<{
    path: string;
    old: string;
    new: string;
    replace_all: boolean;
    revision: string | null | undefined;
    /** A WHATWG label, if the caller gave one. */
    encoding: string | null | undefined;
  }>): {
    change: {
      /** Null if the change is only staged, or if nothing had to change. */
      change_id: string | null;
      files: Array<{
        path: string;
        revision: string | null;
      }>;
    };
    replacements: number;
  };
  "fs.applyPatch"(patch: string): {
    /** Null if the change is only staged, or if nothing had to change. */
    change_id: string | null;
    files: Array<{
      path: string;
      revision: string | null;
    }>;
  };
  "fs.mkdir"(path: string): {
    /** Null if the change is only staged, or if nothing had to change. */
    change_id: string | null;
    files: Array<{
      path: string;
      revision: string | null;
    }>;
  };
  "fs.move"(from: string, to: string, overwrite: boolean): {
    /** Null if the change is only staged, or if nothing had to change. */
    change_id: string | null;
    files: Array<{
      path: string;
      revision: string | null;
    }>;
  };
  "fs.moveMany"(moves: Array<[string, string, boolean]>): {
    /** Null if the change is only staged, or if nothing had to change. */
    change_id: string | null;
    files: Array<{
      path: string;
      revision: string | null;
    }>;
  };
  "fs.copy"(from: string, to: string, overwrite: boolean): {
    /** Null if the change is only staged, or if nothing had to change. */
    change_id: string | null;
    files: Array<{
      path: string;
      revision: string | null;
    }>;
  };
  "fs.remove"(path: string, recursive: boolean): {
    /** Null if the change is only staged, or if nothing had to change. */
    change_id: string | null;
    files: Array<{
      path: string;
      revision: string | null;
    }>;
  };
  "fs.watch"(path: string): number;
  "actions.list"(query: string | null | undefined): Array<{
    id: string;
    description: string;
    scope: "read" | "write";
  }>;
  "actions.schema"(id: string): any;
  "actions.describe"(id: string): {
    id: string;
    description: string;
    scope: "read" | "write";
    /** One JSON value as text, which the guest parses. Large integers keep their digits that way. */
    inputSchema: any;
    /** One JSON value as text, which the guest parses. Large integers keep their digits that way. */
    outputSchema: any;
  };
  "actions.run"(id: string, input: string): number | import("@arg/sdk").Receipt;
  "actions.runBatch"(requests: Array<[string, string]>): Array<number | import("@arg/sdk").Receipt>;
  "actions.getRun"(run_id: string): import("@arg/sdk").Receipt;
  "actions.listRuns"(): Array<import("@arg/sdk").Receipt>;
  "auth.principal"(): {
    kind: "agent";
    id: string;
    name: string;
  };
  "method"(method: string, input: string): number | import("@arg/sdk").Receipt;
  "misused"(method: string, problem: string): never;
  "unsupported"(method: string): never;
  "poll"(watcher: number): Array<{
    type: "initial" | "created" | "modified" | "deleted";
    path: string;
  }>;
  "nextChunk"(stream: number): string | Uint8Array;
  "findModule"(specifier: string, importer: string | null | undefined, is_require: boolean): string;
  "listModules"(folder: string): Array<string>;
  "readModule"(path: string): string;
  "scriptPath"(): string | null;
  "wait"(pending: Array<number>, timeout_ms: number | null | undefined): Array<number>;
  "finish"(pending: number): import("@arg/sdk").Receipt;
  "cancel"(pending: number): null;
  "branches"(has_others: boolean): null;
  "line"(line: [number, string] | null | undefined): null;
  "now"(): number;
  "elapsed"(): number;
  "random"(count: number): string | Uint8Array;
  "locale"(): string;
  "zoneOffset"(zone: string | null | undefined, time: number): number;
  "zoneNames"(zone: string | null | undefined, time: number): [string, string] | null;
}
