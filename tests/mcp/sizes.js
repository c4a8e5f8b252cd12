import assert from "node:assert/strict";
import { test } from "node:test";

import { Box, IS_WINDOWS, inNode } from "./harness.js";

/** A tool's output, from a result that any client accepts. */
async function fitting(client, name, input, most = 36_000) {
  const result = await client.call(name, input);
  const length = Buffer.byteLength(JSON.stringify(result));
  assert(!result.isError && length < most, `${length}: ${result.content[0].text.slice(0, 300)}`);
  return result.structuredContent;
}

async function pages(client, name, input, onward) {
  const all = [];
  for (let more = {}; more; more = onward(all.at(-1))) all.push(await fitting(client, name, { ...input, ...more }));
  assert(all.length > 1);
  return all;
}

const byOffset = ({ next_offset: offset }) => offset && { offset };
const joined = (all) => all.map(({ text }) => text).join("");

test("a tool's own cursor leads through all of a long result", async (t) => {
  const box = new Box(t);
  const text = `${'"\\\té😀" x\n'.repeat(9000)}${"\u0001long😀".repeat(9000)}\nend`;
  box.put("a.txt", text);
  for (let at = 0; at < 400; at++) box.put(`many/${String(at).padStart(100, "0")}`, "");
  const client = await box.stdio(["--access", "full"]);

  const byLine = (page) =>
    page.truncated && { start_line: page.next_start_line, start_character: page.next_start_character };
  assert.equal(joined(await pages(client, "read_file", { path: "a.txt" }, byLine)), text);
  const listed = await pages(client, "workspace_list", { path: "many", limit: 1000 }, byOffset);
  assert.deepEqual(
    listed.flatMap(({ entries }) => entries.map(({ name }) => Number(name))),
    [...Array(400).keys()],
  );
  const found = await pages(client, "workspace_search", { query: " x", limit: 1000 }, byOffset);
  assert(found.flatMap(({ matches }) => matches).every(({ line }, at) => line === at + 1));

  const command = inNode("process.stdout.write(fs.readFileSync(`a.txt`))");
  const { spool_id, stdout, truncated } = await fitting(client, "shell_exec", { command });
  const [start, count, end] = stdout.split(/\n\[… (\d+) bytes left out …\]\n/);
  assert(truncated && text.startsWith(start) && text.endsWith(end));
  assert.equal(Buffer.byteLength(start + end) + Number(count), Buffer.byteLength(text));
  assert.equal(joined(await pages(client, "shell_output", { spool_id, max_bytes: 65_536 }, byOffset)), text);

  const afterLong = await fitting(client, "shell_exec", {
    command: `${command} # ${"x".repeat(IS_WINDOWS ? 30_000 : 70_000)}`,
  });
  assert.deepEqual([afterLong.truncated, afterLong.cut], [true, undefined]);
});

test("any other long result says what was cut, and read_result has the rest", async (t) => {
  const client = await new Box(t).stdio();
  const code = `import { fs } from "@arg/sdk";
    await fs.writeMany(Array.from({ length: 900 }, (_, at) => ({ path: "f" + at, content: "" })));
    return Object.fromEntries(Array.from({ length: 9000 }, (_, at) => ["key" + at, [at]]));`;
  const outcome = await fitting(client, "call_tool", { name: "run_code", input: { code } });
  assert.deepEqual([outcome.ok, outcome.calls, outcome.value.key0], [true, undefined, [0]]);
  assert.match(outcome.cut, /`value`, `changes` \(900 items\)/);
  const [result_id] = outcome.cut.match(/[0-9a-f]{20}/);
  const whole = async (field) => JSON.parse(joined(await pages(client, "read_result", { result_id, field }, byOffset)));
  assert.deepEqual([(await whole("changes")).length, (await whole("value")).key8999], [900, [8999]]);
  assert.match(await client.failure("read_result", { result_id: "none" }), /^not_found/);
});

test("the operator can set another size", async (t) => {
  const box = new Box(t, { limits: { mcp_result: "4KiB" } });
  const client = await box.stdio();
  assert.match((await fitting(client, "run_code", { code: "'x'.repeat(5000)" }, 4096)).cut, /`value`/);
  box.configure({ limits: { mcp_result: "1MiB" } });
  assert.equal((await (await box.stdio()).value("'x'.repeat(99_000)")).length, 99_000);
});

test("the standard listing is short, and has web_search only with a provider", async (t) => {
  const without = await new Box(t, {}, { BRAVE_API_KEY: "", SEARXNG_URL: "" }).stdio(["--access", "full"]);
  assert(!(await without.names()).includes("web_search"));
  const client = await new Box(t, {}, { SEARXNG_URL: "http://127.0.0.1:9" }).stdio(["--access", "full"]);
  const listing = JSON.stringify(await client.listTools());
  assert(listing.includes('"web_search"') && listing.length < 22_000, `${listing.length}`);
});
