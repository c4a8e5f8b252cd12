import assert from "node:assert/strict";
import { test } from "node:test";
import { Box, MODULES } from "./harness.js";

const EVERYTHING = { command: "node", args: [`${MODULES}/server-everything/dist/index.js`] };
const WIDE = '<svg xmlns="http://www.w3.org/2000/svg" width="4000" height="100"/>';

/** The width of each PNG that a result shows. No other part of it may hold one. */
function widths({ content, ...rest }) {
  const pictures = content.filter(({ type }) => type === "image");
  assert.doesNotMatch(JSON.stringify([content.filter((block) => !pictures.includes(block)), rest]), /iVBOR/);
  return pictures.map(({ data }) => Buffer.from(data, "base64").readUInt32BE(16));
}

test("a file's picture and a script's reach the model as pictures, scaled down", async (t) => {
  const box = new Box(t);
  box.put("a.svg", WIDE);
  const client = await box.stdio();
  assert.deepEqual(widths(await client.call("view_image", { path: "a.svg" })), [1568]);
  const code = 'import { fs, image } from "@arg/sdk"; image.show(await fs.read("a.svg")); return 7';
  const result = await client.call("run_code", { code });
  assert.deepEqual([widths(result), JSON.parse(result.content[0].text).value], [[1568], 7]);
});

test("a server's and a plugin's do too, even by way of a script", async (t) => {
  const client = await new Box(t, { mcp_servers: { all: EVERYTHING } }).stdio(["--access", "full"]);
  assert.deepEqual(widths(await client.call("all__get-tiny-image")), [20]);
  const code = 'import { tools } from "@arg/sdk"; return { got: await tools.all["get-tiny-image"]() }';
  assert.deepEqual(widths(await client.call("run_code", { code })), [20]);

  const give = (...images) => client.call("echo_plugin", { do: "give", with: JSON.stringify({ images }) });
  const wide = { media_type: "image/svg+xml", data: btoa(WIDE) };
  assert.deepEqual(widths(await give(wide)), [1568]);
  const damaged = await give({ media_type: "image/png", data: btoa("no picture") });
  assert.deepEqual(widths(damaged), []);
  assert.match(damaged.content[0].text, /Not shown/);
  assert.equal(widths(await give(...Array(11).fill(wide))).length, 10);
});

test("a tool with no output schema is typed by what it has given, in later processes too", async (t) => {
  const box = new Box(t, { mcp_servers: { all: EVERYTHING } });
  const client = await box.stdio(["--access", "full"]);
  const type = async () => (await client.output("describe_tool", { name: "all__echo" })).output_schema.type;
  assert.equal(await type(), undefined);
  await client.call("all__echo", { message: "hi" });
  assert.equal(await type(), "string");
  assert.match(await box.turnbox("types"), /"all__echo": \{[^}]+\};\s+output: string;/);
});
