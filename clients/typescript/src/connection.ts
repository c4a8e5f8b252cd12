// One child process, and the messages to and from it.

import { spawn, type ChildProcess } from "node:child_process";
import type { Socket } from "node:net";
import { inspect } from "node:util";
import { parse, stringify } from "./json.ts";
import { TurnboxError, type Log } from "./types.ts";

const PROTOCOL = 1;
/** How long the host has to end its turns and commands, once its input is closed. */
const CLOSING_MS = 15_000;

export interface RequestOptions {
  signal?: AbortSignal;
  onLog?: (log: Log) => void;
}

/** Answers the host's requests for one turn. A signal is slow to make, so it is made only if it is asked for. */
export type Responder = (method: string, params: any, signal: () => AbortSignal) => Promise<unknown>;

interface Awaited extends RequestOptions {
  resolve(result: any): void;
  reject(error: unknown): void;
}

export class Connection {
  readonly turns = new Map<string, Responder>();
  readonly #child: ChildProcess;
  readonly #pipes: [input: Socket, output: Socket];
  readonly #ended: Promise<void>;
  readonly #awaited = new Map<number, Awaited>();
  /** The host's requests that it still waits for. */
  readonly #asked = new Map<number, AbortController | undefined>();
  #lastId = 0;
  #mostBytes = Infinity;
  #unfinished = "";
  #ending?: TurnboxError;
  #isClosing = false;

  static async open(binary: string, settings: object): Promise<Connection> {
    const connection = new Connection(binary);
    try {
      const started = await connection.request("initialize", { protocol: PROTOCOL, ...settings });
      connection.#mostBytes = started.max_message_bytes;
      return connection;
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  private constructor(binary: string) {
    // Apart from the terminal, so that Ctrl-C is the program's to handle.
    const detached = process.platform !== "win32";
    this.#child = spawn(binary, ["rpc"], { stdio: ["pipe", "pipe", "inherit"], detached, windowsHide: true });
    this.#pipes = [this.#child.stdin as Socket, this.#child.stdout as Socket];
    this.#ended = new Promise<string>((resolve) => {
      this.#child.on("error", (cause) => resolve(`cannot be started (${cause.message}). Install the package again.`));
      this.#child.on("close", (status, signal) =>
        resolve(
          `ended with ${signal ?? `status ${status}`}, and its turns with it. What this call had done by then stays done. Start another turn.`,
        ),
      );
    }).then((what) => this.#end(new TurnboxError("unavailable", `The turnbox process ${what}`)));
    // A write fails only if the host has gone, which `close` tells.
    this.#pipes[0].on("error", () => {});
    this.#pipes[1].setEncoding("utf8").on("data", (text: string) => this.#read(text));
  }

  get isOpen(): boolean {
    return !this.#ending && this.#child.exitCode === null && this.#child.signalCode === null;
  }

  request(method: string, params: object, { signal, onLog }: RequestOptions = {}): Promise<any> {
    const id = ++this.#lastId;
    const abort = () => this.#cancel(id, signal?.reason);
    const answer = new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      if (this.#ending) throw this.#ending;
      this.#send({ id, method, params });
      this.#awaited.set(id, { resolve, reject, onLog });
      this.#holdProcess();
    });
    signal?.addEventListener("abort", abort);
    return signal ? answer.finally(() => signal.removeEventListener("abort", abort)) : answer;
  }

  /** The host ends its turns and their commands, and exits. */
  async close(): Promise<void> {
    this.#isClosing = true;
    this.#holdProcess();
    this.#pipes[0].end();
    const timer = setTimeout(() => this.#child.kill("SIGKILL"), CLOSING_MS);
    await this.#ended;
    clearTimeout(timer);
  }

  /** Only a call that is under way keeps the program alive. The host goes when the program does. */
  #holdProcess() {
    const isNeeded = this.#awaited.size > 0 || this.#isClosing;
    for (const handle of [this.#child, this.#pipes[1]]) handle[isNeeded ? "ref" : "unref"]();
  }

  #send(message: object) {
    const line = `${stringify({ jsonrpc: "2.0", ...message })}\n`;
    if (line.length * 3 > this.#mostBytes && Buffer.byteLength(line) > this.#mostBytes) {
      throw new TurnboxError("too_large", `A message can be ${this.#mostBytes >> 20} MiB as JSON. Send less.`);
    }
    this.#pipes[0].write(line);
  }

  #take(id: number): Awaited | undefined {
    const awaited = this.#awaited.get(id);
    this.#awaited.delete(id);
    this.#holdProcess();
    return awaited;
  }

  #cancel(id: number, reason: unknown) {
    this.#send({ method: "cancel", params: { id } });
    this.#take(id)?.reject(reason);
  }

  #read(text: string) {
    const lines = text.split("\n");
    lines[0] = this.#unfinished + lines[0];
    this.#unfinished = lines.pop() ?? "";
    try {
      for (const line of lines) this.#route(parse(line));
    } catch (cause) {
      this.#end(new TurnboxError("unavailable", `The turnbox process sent what cannot be read (${cause}).`));
      this.#child.kill("SIGKILL");
    }
  }

  #route({ id, method, params, result, error }: any) {
    if (method === undefined) {
      if (error) this.#take(id)?.reject(new TurnboxError(error.data.code, error.message, error.data.approval_id));
      else this.#take(id)?.resolve(result);
    } else if (method === "log") {
      try {
        this.#awaited.get(params.id)?.onLog?.({ level: params.level, text: params.text });
      } catch (thrown) {
        this.#cancel(params.id, thrown);
      }
    } else if (method === "cancel") {
      this.#asked.get(params.id)?.abort();
      this.#asked.delete(params.id);
    } else if (id !== undefined) {
      void this.#answer(id, method, params);
    }
  }

  async #answer(id: number, method: string, params: any) {
    const signal = () => {
      if (!this.#asked.has(id)) return AbortSignal.abort();
      const controller = this.#asked.get(id) ?? new AbortController();
      this.#asked.set(id, controller);
      return controller.signal;
    };
    this.#asked.set(id, undefined);
    try {
      const respond = this.turns.get(params.turn_id);
      if (!respond) throw new TurnboxError("cancelled", "Its turn has ended.");
      this.#send({ id, result: (await respond(method, params, signal)) ?? null });
    } catch (thrown) {
      const isOurs = thrown instanceof TurnboxError;
      const shown = thrown instanceof Error || typeof thrown === "string" ? String(thrown) : inspect(thrown);
      const message = (isOurs ? thrown.message : shown).slice(0, 10_000);
      const data = { code: isOurs ? thrown.code : "internal" };
      this.#send({ id, error: { code: -32000, message, data } });
    } finally {
      this.#asked.delete(id);
    }
  }

  #end(error: TurnboxError) {
    this.#ending ??= error;
    for (const controller of this.#asked.values()) controller?.abort();
    this.#asked.clear();
    for (const id of this.#awaited.keys()) this.#take(id)?.reject(this.#ending);
  }
}
