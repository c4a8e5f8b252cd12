// Ways to start turnbox and reach it. Everything that a test starts ends with the test.

import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

export const { TURNBOX, TURNBOX_POSTGRES } = process.env;
export const MODULES = path.join(import.meta.dirname, "../../node_modules/@modelcontextprotocol");
export const VERSIONS = ["2025-11-25", "2026-07-28"];

/** Waits for something that is bound to happen. */
export async function until(condition) {
  for (let tries = 0; !(await condition()); tries++) {
    assert(tries < 2000, `never came true: ${condition}`);
    await sleep(15);
  }
}

export async function freePort() {
  const server = net.createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

export function isRunning(pid) {
  try {
    return process.kill(Number(pid), 0);
  } catch (error) {
    assert.equal(error.code, "ESRCH");
    return false;
  }
}

export const IS_WINDOWS = process.platform === "win32";
export const ONLY_UNIX = { skip: IS_WINDOWS && "needs signals, or programs that only Unix has here" };

/** A command that writes its pid to the file `pid`, and stays. */
export const LINGER = {
  command: IS_WINDOWS ? "$PID > pid; Start-Sleep 600" : "echo $$ > pid; exec sleep 600",
  block_budget_sec: 60,
};
export const TOUCH = IS_WINDOWS ? "New-Item" : "touch";
/** A command that runs JavaScript, which has no quotation marks but backticks. */
export const inNode = (code) => `node -e '${code}'`;

/** The URL of an empty one, on the server that this process was given. */
function newDatabase() {
  const name = `box_${crypto.randomUUID().replaceAll("-", "")}`;
  execFileSync("psql", ["-Xq", TURNBOX_POSTGRES, "-c", `CREATE DATABASE ${name}`]);
  return TURNBOX_POSTGRES.replace(/\w+$/, name);
}

/** A workspace and a state folder. The state starts as a copy of the one that this process was given. */
export class Box {
  constructor(test, config = {}, variables = {}) {
    const top = fs.mkdtempSync(path.join(os.tmpdir(), "turnbox-"));
    [this.workspace, this.home] = [path.join(top, "ws"), path.join(top, "home")];
    fs.mkdirSync(this.workspace);
    fs.cpSync(process.env.TURNBOX_HOME, this.home, { recursive: true });
    this.store = TURNBOX_POSTGRES && { postgres: newDatabase(), takeover: "3s" };
    this.configure(config);
    this.options = { cwd: this.workspace, env: { ...process.env, TURNBOX_HOME: this.home, ...variables } };
    this.chores = [() => fs.rmSync(top, { recursive: true, force: true })];
    test.after(async () => {
      for (const chore of this.chores.reverse()) await chore();
    });
  }

  configure(config) {
    fs.writeFileSync(path.join(this.home, "config.yaml"), JSON.stringify({ store: this.store, ...config }));
  }

  put(name, content) {
    fs.mkdirSync(path.dirname(path.join(this.workspace, name)), { recursive: true });
    fs.writeFileSync(path.join(this.workspace, name), content);
  }

  has = (name) => fs.existsSync(path.join(this.workspace, name));
  text = (name) => fs.readFileSync(path.join(this.workspace, name), "utf8");

  /** The pid that a command wrote to the file `pid`. */
  async pid() {
    await until(() => this.has("pid") && this.text("pid").endsWith("\n"));
    return this.text("pid").trim();
  }

  async turnbox(...words) {
    const { stdout } = await promisify(execFile)(TURNBOX, words, this.options);
    return stdout.trim();
  }

  start(program, words, variables = {}) {
    const child = spawn(program, words, { ...this.options, env: { ...this.options.env, ...variables } });
    child.exited = once(child, "exit");
    this.chores.push(() => (child.kill(), child.exited));
    return child;
  }

  async serve(...flags) {
    const server = this.start(TURNBOX, ["serve", "--listen", "127.0.0.1:0", "--json", ...flags]);
    server.stderr.resume();
    const [line] = await once(createInterface(server.stdout), "line");
    return Object.assign(server, JSON.parse(line));
  }

  stdio(flags = [], options = {}) {
    const transport = new StdioClientTransport({ command: TURNBOX, args: ["mcp", ...flags], ...this.options });
    return this.connect(transport, options);
  }

  http(url, token, options = {}) {
    const requestInit = { headers: { authorization: `Bearer ${token}` } };
    return this.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }), options);
  }

  /** A client of the agent `default`, in this workspace. */
  async over(transport, flags, options = {}) {
    if (transport === "stdio") return this.stdio(flags, options);
    const { url } = await this.serve("--workspace", this.workspace, ...flags);
    return this.http(url, await this.turnbox("token", "new", "default"), options);
  }

  /** `person` answers elicitations. Without one the client does not offer them. */
  async connect(transport, { version = VERSIONS[0], person, roots }) {
    const lists = [];
    const client = new Client(
      { name: "test", version: "1" },
      {
        capabilities: { ...(person && { elicitation: { form: {} } }), ...(roots && { roots: {} }) },
        versionNegotiation: { mode: version === VERSIONS[0] ? "legacy" : { pin: version } },
        listChanged: { tools: { debounceMs: 0, onChanged: (_, tools) => lists.push(tools?.map(({ name }) => name)) } },
      },
    );
    if (person) client.setRequestHandler("elicitation/create", ({ params }) => person(params));
    if (roots) client.setRequestHandler("roots/list", () => ({ roots: roots.map((uri) => ({ uri })) }));
    await client.connect(transport);
    this.chores.push(() => client.close());
    const call = (name, input = {}, options) => client.callTool({ name, arguments: input }, options);
    return Object.assign(client, {
      lists,
      call,
      names: async () => (await client.listTools()).tools.map(({ name }) => name),
      async output(name, input) {
        const result = await call(name, input);
        assert(!result.isError, JSON.stringify(result));
        return result.structuredContent;
      },
      async failure(name, input) {
        const result = await call(name, input);
        assert(result.isError, JSON.stringify(result));
        return result.content[0].text;
      },
      async value(code) {
        return (await client.output("run_code", { code: `import { actions, fs } from "@arg/sdk"; ${code}` })).value;
      },
    });
  }
}
