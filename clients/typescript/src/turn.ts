import { resolve } from "node:path";
import { declare, run, type Actions } from "./actions.ts";
import type { Connection, RequestOptions, Responder } from "./connection.ts";
import type { Approver, Decision, Grant, Language, Limits, Outcome, ToolInfo } from "./types.ts";

export interface TurnOptions extends Grant {
  /** It has these as well as the host's. */
  actions?: Actions;
  approver?: Approver;
  tenant?: string;
  limits?: Limits;
}

export interface RunOptions extends RequestOptions {
  language?: Language;
  /** The script has it as the global `input`. */
  input?: unknown;
  /** When its writes reach the workspace: each as it is made, together if it succeeds, or never. */
  mode?: "apply" | "atomic" | "dry_run";
}

/** The same fields, under the protocol's names. */
export function inSnakeCase(fields: object = {}): Record<string, unknown> {
  const renamed = (name: string) => name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [renamed(name), value]));
}

function toProtocol(decision: Decision): object {
  if (typeof decision === "string") return { decision };
  return decision === true ? { decision: "once" } : { decision: "no", reason: Object(decision).refusal };
}

function responder(actions: Actions, approver?: Approver): Responder {
  return async (method, params, signal) => {
    if (method === "approve") return toProtocol((await approver?.(params, { signal: signal() })) ?? false);
    const { tenant, agent, turn_id: turnId, call_id: callId } = params;
    return run(actions[params.name], params.input, {
      tenant,
      agent,
      turnId,
      callId,
      get signal() {
        return signal();
      },
    });
  };
}

/** One turn of an agent, with the authority that it was started with. */
export class Turn {
  readonly id: string;
  readonly #connection: Connection;

  /** @internal */
  static async start(connection: Connection, options: TurnOptions): Promise<Turn> {
    const { actions = {}, approver, tenant, limits, workspace, sandbox, ...rest } = options;
    const grant = {
      ...inSnakeCase(rest),
      workspace: workspace && resolve(workspace),
      sandbox: sandbox === "native" || sandbox === "docker" ? { [sandbox]: {} } : sandbox,
    };
    const { turn_id } = await connection.request("turn.start", {
      grant,
      tenant,
      limits: inSnakeCase(limits),
      actions: Object.entries(actions).map(([name, own]) => declare(name, own)),
      approver: approver !== undefined,
    });
    connection.turns.set(turn_id, responder(actions, approver));
    return new Turn(connection, turn_id);
  }

  private constructor(connection: Connection, id: string) {
    this.#connection = connection;
    this.id = id;
  }

  #request(method: string, params: object, options?: RequestOptions) {
    return this.#connection.request(method, { turn_id: this.id, ...params }, options);
  }

  /** Runs a script, or the one at `path` in the workspace. `onLog` gets each line as it is printed. */
  runCode<Value = unknown>(code: string | { path: string }, options: RunOptions = {}): Promise<Outcome<Value>> {
    const { signal, onLog, ...rest } = options;
    const script = { ...(typeof code === "string" ? { code } : code), ...rest };
    return this.#request("turn.run_code", { script, logs: onLog !== undefined }, { signal, onLog });
  }

  /** Goes on with a run that paused for an approval. */
  resume<Value = unknown>(runId: string, options?: { signal?: AbortSignal }): Promise<Outcome<Value>> {
    return this.#request("turn.resume", { run_id: runId }, options);
  }

  /** Calls a tool or an Action. A failure throws a `TurnboxError`. */
  call<Output = unknown>(tool: string, input?: unknown, options?: { signal?: AbortSignal }): Promise<Output> {
    return this.#request("turn.call", { tool, input }, options);
  }

  /** The tools to tell a model of: all that the turn has, or only the `common` ones. */
  tools(options?: { common?: boolean }): Promise<ToolInfo[]> {
    return this.#request("turn.tools", inSnakeCase(options));
  }

  /** Declarations of the SDK and the Actions, in the turn's language. */
  types(options?: { onlyActions?: boolean }): Promise<string> {
    return this.#request("turn.types", inSnakeCase(options));
  }

  /** Ends the turn and its commands. */
  async end(): Promise<void> {
    try {
      await this.#request("turn.end", {});
    } catch (error) {
      // A host that has gone has no turns.
      if (this.#connection.isOpen) throw error;
    } finally {
      this.#connection.turns.delete(this.id);
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.end();
  }
}
