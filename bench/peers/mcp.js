// Drives one MCP server through the official client, and prints what it measured.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [name, turnbox, folder] = process.argv.slice(2);
const FILE = path.join(folder, "notes.txt");
const CONTENT = "A line of an ordinary text file.\n".repeat(32);
const READ = `import { fs } from "@arg/sdk"; return fs.read("notes.txt")`;
fs.writeFileSync(FILE, CONTENT);

/** @param {import("@modelcontextprotocol/client").Transport} transport */
async function connect(transport) {
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(transport);
  // As an agent does. The client then checks each result against its schema.
  await client.listTools();
  return client;
}

/**
 * @param {Client} client
 * @param {string} name
 * @param {Record<string, unknown>} input
 * @returns {Promise<any>}
 */
const call = async (client, name, input) => (await client.callTool({ name, arguments: input })).structuredContent;

/** @param {Client} client */
const readByScript = async (client) => assert.equal((await call(client, "run_code", { code: READ })).value, CONTENT);

/**
 * The time in microseconds that `share` of the calls are within, after a warm-up.
 * @param {number} share
 * @param {number} count
 * @param {() => Promise<void>} body
 */
async function quantile(share, count, body) {
  const times = [];
  for (let n = 0; n < count * 1.1; n++) {
    const started = performance.now();
    await body();
    times.push((performance.now() - started) * 1000);
  }
  return times.slice(-count).sort((a, b) => a - b)[count * share];
}

/** @param {string[]} flags */
async function serve(...flags) {
  const token = execFileSync(turnbox, ["token", "new", "bench"], { encoding: "utf8" }).trim();
  const words = ["serve", "--listen", "127.0.0.1:0", "--json", "--workspace", folder, ...flags];
  const server = spawn(turnbox, words, { stdio: ["ignore", "pipe", "ignore"] });
  process.on("exit", () => server.kill());
  const { url } = JSON.parse((await once(createInterface(server.stdout), "line"))[0]);
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  return {
    open: () => connect(new StreamableHTTPClientTransport(new URL(url), { requestInit })),
    megabytes: () =>
      (Number(/VmRSS:\s*(\d+)/.exec(fs.readFileSync(`/proc/${server.pid}/status`, "utf8"))?.[1]) * 1024) / 1e6,
  };
}

/** @type {Record<string, () => Promise<unknown>>} */
const CASES = {
  async "our-read"() {
    const env = /** @type {Record<string, string>} */ (process.env);
    const client = await connect(new StdioClientTransport({ command: turnbox, args: ["mcp"], cwd: folder, env }));
    return quantile(0.5, 3000, () => readByScript(client));
  },

  async "their-read"() {
    const server = path.join(import.meta.dirname, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
    const client = await connect(new StdioClientTransport({ command: process.execPath, args: [server, folder] }));
    const read = async () => assert.equal((await call(client, "read_text_file", { path: FILE })).content, CONTENT);
    return quantile(0.5, 3000, read);
  },

  async sessions() {
    const { open, megabytes } = await serve();
    const clients = await Promise.all(Array.from({ length: 200 }, open));
    const [end, tally] = [performance.now() + 60_000, { calls: 0, errors: 0 }];
    const work = clients.map(async (client) => {
      for (; performance.now() < end; tally.calls++) {
        await sleep(Math.random() * 1000);
        await readByScript(client).catch(() => tally.errors++);
      }
    });
    const early = await sleep(20_000).then(megabytes);
    await Promise.all(work);
    return JSON.stringify({ ...tally, early, late: megabytes() });
  },

  async beside() {
    const { open } = await serve("--timeout", "1h");
    const client = await open();
    const trivial = async () => assert.equal((await call(client, "run_code", { code: "1 + 1" })).value, 2);
    const idle = await quantile(0.99, 1000, trivial);
    let ended = 0;
    for (let n = 0; n < 8; n++) void call(await open(), "run_code", { code: "for (;;);" }).finally(() => ended++);
    await sleep(500);
    const busy = await quantile(0.99, 1000, trivial);
    assert.equal(ended, 0);
    return JSON.stringify({ idle, busy });
  },
};

console.log(await CASES[name]());
process.exit(0);
