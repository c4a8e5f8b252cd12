import { resolve } from "node:path";
import { declare, type Actions } from "./actions.ts";
import { findBinary } from "./binary.ts";
import { Connection } from "./connection.ts";
import { inSnakeCase, Turn, type TurnOptions } from "./turn.ts";
import type { Approver, Limits, PendingApproval } from "./types.ts";

export interface HostOptions {
  /** The functions that each turn's scripts can call, by name. */
  actions?: Actions;
  /** Answers calls that need approval. With none, they are refused. */
  approver?: Approver;
  /** A configuration file, as the command has. None is read unless it is given. */
  config?: string;
  /** The state folder. */
  home?: string;
  limits?: Limits;
  /** Whether to keep each run for `turnbox runs` and the console. */
  keepRuns?: boolean;
  /** Another build of the command than this package's. */
  binary?: string;
}

/** A turnbox process of this program's own. */
export class Host {
  readonly #actions: Actions;
  readonly #approver?: Approver;
  readonly #open: () => Promise<Connection>;
  #connection?: Promise<Connection | undefined>;

  static async start(options: HostOptions = {}): Promise<Host> {
    const host = new Host(options);
    await host.#connect();
    return host;
  }

  private constructor({ actions = {}, approver, binary, config, home, limits, ...rest }: HostOptions) {
    for (const [name, own] of Object.entries(actions)) declare(name, own);
    const paths = { config: config && resolve(config), home: home && resolve(home) };
    const settings = { ...inSnakeCase(rest), ...paths, limits: inSnakeCase(limits) };
    this.#actions = actions;
    this.#approver = approver;
    this.#open = () => Connection.open(binary ?? findBinary(), settings);
  }

  /** Starts another process if the last has gone. */
  #connect(): Promise<Connection> {
    const next = Promise.resolve(this.#connection).then((last) => (last?.isOpen ? last : this.#open()));
    this.#connection = next.catch(() => undefined);
    return next;
  }

  async turn({ actions, approver = this.#approver, ...rest }: TurnOptions = {}): Promise<Turn> {
    return Turn.start(await this.#connect(), { ...rest, actions: { ...this.#actions, ...actions }, approver });
  }

  /** The questions at which runs have paused. */
  async approvals(options: { tenant?: string } = {}): Promise<PendingApproval[]> {
    return (await this.#connect()).request("approvals.list", options);
  }

  /** Says yes to one. `resume` then goes on with its run. */
  async approve(approvalId: string, options: { always?: boolean; tenant?: string } = {}): Promise<void> {
    await (await this.#connect()).request("approvals.approve", { approval_id: approvalId, ...options });
  }

  /** Says no to one. */
  async deny(approvalId: string, options: { reason?: string; tenant?: string } = {}): Promise<void> {
    await (await this.#connect()).request("approvals.deny", { approval_id: approvalId, ...options });
  }

  /** Ends every turn and command, and the process. */
  async close(): Promise<void> {
    await (await this.#connection)?.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
