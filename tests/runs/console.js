// With SCREENSHOTS set to a folder, it leaves a picture of each view there.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import path from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";

import { chromium } from "playwright-core";

import { Box, isRunning, TURNBOX, until } from "../mcp/harness.js";

const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath });
after(() => browser.close());

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const MARKUP = `<img src=x onerror=alert(1)>`;
const CLIENT = `export const TIMEOUT_MS = 5000;

export async function loadOrder(id) {
  const reply = await fetch(\`/v1/orders/\${id}\`);
  return reply.json();
}
`;
const MIGRATE = `import { fs } from "@arg/sdk";

for (const path of await fs.glob("src/*.js")) {
  await fs.edit(path, "/v1/", "/v2/");
}
await fs.edit("src/orders.js", "  return reply.json();", "  if (!reply.ok) throw new Error(reply.statusText);\\n  return reply.json();");`;

/** Opens the console of `box` as an operator does. The page may ask for nothing from elsewhere, and may not fail. */
async function open(box, url, options = {}) {
  if (!url) {
    const server = box.start(TURNBOX, ["console", "--listen", "127.0.0.1:0"]);
    [url] = await once(createInterface(server.stdout), "line");
  }
  const context = await browser.newContext({ viewport: { width: 1180, height: 760 }, ...options });
  const [page, faults] = [await context.newPage(), []];
  page.setDefaultTimeout(20_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on("console", (line) => /Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on("request", (it) => new URL(it.url()).origin === new URL(url).origin || faults.push(it.url()));
  box.chores.push(async () => (await context.close(), assert.deepEqual(faults, [])));
  await page.goto(url);
  return Object.assign(page, {
    go: (address) => page.goto(url.replace(/#.*/, `#/${address}`)),
    follow: (name) => page.getByRole("link", { name }).first().click(),
    push: (name) => page.getByRole("button", { name }).click(),
    shows: (text) => page.getByText(text).first().waitFor(),
    part: (name) => page.getByRole("region", { name }),
    async look(name) {
      await until(async () => (await page.locator(".loading").count()) === 0);
      assert(await page.evaluate("document.documentElement.scrollWidth <= innerWidth"), `${name} is too wide`);
      if (process.env.SCREENSHOTS) await page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}.png`) });
    },
  });
}

function office(t, more = {}) {
  const box = new Box(t);
  const coder = { workspace: box.workspace, unattended: "pause", scripts_ask: true, ask: ["write(src/**)"] };
  box.configure({ agents: { coder: { ...coder, ...more } } });
  box.put("src/orders.js", CLIENT);
  box.put("src/users.js", `export const listUsers = () => fetch("/v1/users");\n`);
  return box;
}

test("a change is reviewed, approved, resumed, replayed and undone", async (t) => {
  const box = office(t);
  const [page, client] = [await open(box), await box.stdio(["--agent", "coder"])];
  await page.shows("Nothing waits for you");
  assert(!page.url().includes("token"));
  await client.failure("run_code", { code: MIGRATE, mode: "atomic" });
  await page.follow("run_code");
  const changes = page.part("Changes");
  await changes.waitFor();
  assert.deepEqual(await changes.locator("del mark").allTextContents(), ["v1", "v1"]);
  const [left, right] = await Promise.all(["del", "ins"].map((tag) => changes.locator(tag).first().boundingBox()));
  assert(left.y === right.y && left.x < right.x);
  assert.equal(await page.title(), "(1) turnbox");
  await page.look("approval");

  await page.push("Approve");
  await page.follow("See the run");
  await page.push("Resume");
  await page.shows("succeeded");
  assert.match(box.text("src/orders.js"), /v2[^]*reply\.ok/);
  await page.part("Changes").getByText("src/users.js").waitFor();
  assert.equal(await page.locator('[data-token="keyword"]').first().textContent(), "import");
  await page.push("Replay");
  await page.shows("gave the same result");
  await page.look("run");
  await page.push("Undo its changes");
  await page.shows("Undone");
  assert.equal(box.text("src/orders.js"), CLIENT);
});

test("by keyboard alone on a dark phone, a line is denied with a reason, and a command approved for always", async (t) => {
  const box = office(t);
  const phone = { viewport: { width: 360, height: 740 }, colorScheme: "dark" };
  const [page, client] = [await open(box, null, phone), await box.stdio(["--agent", "coder"])];
  async function tabTo(text) {
    const label = `(({ ariaLabel, textContent }) => ariaLabel ?? textContent)(document.activeElement)`;
    await until(async () => (await page.keyboard.press("Tab"), (await page.evaluate(label)) === text));
  }
  const [run_id] = /\br\w{8,}(?=\\"})/.exec(await client.failure("run_code", { code: MIGRATE }));
  await page.shows("fs.edit");
  await page.look("phone-approvals");
  await tabTo("fs.edit");
  await page.keyboard.press("Enter");
  assert.match(await page.part("Script, line 4").locator(".marked").textContent(), /fs\.edit\(path/);
  await page.look("phone-approval");
  await tabTo("Reason for denying");
  await page.keyboard.type("v2 is not out\n");
  await page.shows("Denied");
  assert.match(await client.failure("resume_run", { run_id }), /v2 is not out/);

  const command = { command: "echo x >> log" };
  await client.failure("shell_exec", command);
  await page.follow("Back to approvals");
  await page.follow("shell_exec");
  await page.push("Always");
  await page.shows("from now on");
  for (let time = 0; time < 3; time++) await client.output("shell_exec", command);

  for (const view of ["runs", `runs/${run_id}`, "agents", "agents/coder", "checkpoints"]) {
    await page.go(view);
    await page.look(`phone-${view.replace(/\/.*/, "-one")}`);
  }
  const background = () => page.evaluate("getComputedStyle(document.documentElement).backgroundColor");
  const dark = await background();
  await page.getByLabel("Theme").selectOption("light");
  await until(async () => (await background()) !== dark);
});

test("runs come live, are filtered and paged, and all that an agent wrote is text", async (t) => {
  const box = office(t);
  const [page, coder, other] = [await open(box), await box.stdio(["--agent", "coder"]), await box.stdio()];
  await page.follow("runs");
  await page.shows("No runs yet");
  for (let count = 0; count < 52; count++) await other.output("workspace_list");
  await other.failure("workspace_read", { path: MARKUP });
  const code = `import { fs, image } from "@arg/sdk"; // ${MARKUP} \u202e
    console.warn("${MARKUP}\\u200b"); await image.show(Buffer.from("${PIXEL}", "base64"));
    await fs.write("${MARKUP}", "${MARKUP}"); await fs.read("../outside").catch(() => {}); return { "${MARKUP}": 1 }`;
  await coder.output("run_code", { code });
  await page.shows("run_code");
  await page.look("runs");
  const rows = (count) => until(async () => (await page.locator("tbody tr").count()) === count);
  await page.follow("Older");
  await rows(4);
  await page.getByLabel("Result").selectOption("failed");
  await page.reload();
  await rows(1);
  await page.shows(MARKUP);
  await page.getByLabel("Agent").selectOption("coder");
  await page.shows("No run is like that");

  await page.go("runs?agent=coder");
  await page.follow("run_code");
  await page.part("Changes").locator("ins").getByText(MARKUP).waitFor();
  assert.deepEqual(await page.locator(".invisible").allTextContents(), ["U+202E", "U+200B"]);
  assert.deepEqual(await page.locator("img").evaluateAll((all) => all.map((it) => it.naturalWidth)), [1]);
  assert.match(
    await page.part("Calls").locator("summary").last().textContent(),
    /fs\.read \.\.\/outside.*outside_workspace/,
  );
  await page.go("runs/absent");
  await page.shows("No run");
});

test("an agent's job is seen, and stops when its access is lowered", async (t) => {
  const box = office(t, { access: "full", ask: [], deny: ["read(secrets/**)"] });
  const [page, client] = [await open(box), await box.stdio(["--agent", "coder"])];
  await client.output("shell_exec", { command: "echo $$ > pid; exec sleep 600", block_budget_sec: 0 });
  const pid = await box.pid();
  await page.follow("agents");
  await page.follow("coder");
  await page.part("Jobs").getByText("sleep 600").waitFor();
  await page.part("Rules").getByText("read(secrets/**)").waitFor();
  await page.look("agent");
  await page.push("Make read-only");
  await until(() => !isRunning(pid));
  assert.match(await client.failure("workspace_write", { path: "a", content: "" }), /^permission_denied/);
  await page.shows("It has no command running");
  await page.push("Restore configured access");
  await page.shows("full, from the configuration");
});

test("in serve's own console, an agent is written to and its question answered", async (t) => {
  const box = office(t, { runner: [process.execPath, path.join(import.meta.dirname, "../mcp/agent.js"), "/dev/null"] });
  const page = await open(box, (await box.serve()).console);
  await page.go("agents/coder");
  await page.getByLabel("Message to coder").fill("Ask me");
  await page.push("Send");
  await page.getByLabel("Answer the question of coder").fill("Green");
  await page.look("chat");
  await page.push("Answer");
  await page.locator('[data-role="agent"]').getByText("Green it is.").waitFor();

  await page.follow("coder");
  await page.push("Pause");
  await page.shows("paused");
  await box.turnbox("send", "coder", "for later");
  await page.part("Pending wakes").getByText("for later").waitFor();
});

test("a rollback does only what its preview showed", async (t) => {
  const box = office(t, { ask: [] });
  await box.turnbox("call", "--agent", "coder", "workspace_write", '{"path": "new.txt", "content": "one"}');
  const page = await open(box);
  await page.follow("checkpoints");
  await page.follow(box.workspace);
  await page.follow("k1");
  await page.locator("ins").getByText("one").waitFor();
  await page.look("rollback");
  box.put("mine.txt", "typed since");
  await page.push("Roll back to k1");
  await page.shows("nothing was rolled back");
  await page.locator("ins").getByText("typed since").waitFor();
  assert(box.has("new.txt"));
  await page.push("Roll back to k1");
  await page.shows("Went back to k1");
  assert(!box.has("new.txt"));
});

test("only the operator's token, on the console's own page, gets in", async (t) => {
  const box = new Box(t, { tools: { allow_private_urls: true } });
  const server = await box.serve("--workspace", box.workspace, "--access", "full");
  const [[root, token], agents] = [server.console.split("#token="), await box.turnbox("token", "new", "default")];
  async function status(headers) {
    const [reply] = await once(
      http.get(`${root}api/runs`, { headers: { authorization: `Bearer ${token}`, ...headers } }),
      "response",
    );
    assert.match(reply.resume().headers["content-security-policy"], /^default-src 'none'/);
    return reply.statusCode;
  }
  const tries = [
    {},
    { authorization: `Bearer ${agents}` },
    { host: "other.example" },
    { origin: "http://localhost:1" },
  ];
  assert.deepEqual(await Promise.all(tries.map(status)), [200, 401, 403, 403]);
  await assert.rejects(box.http(server.url, token));
  assert.throws(() => execFileSync("grep", ["-rq", token, box.home]), { status: 1 });

  const client = await box.http(server.url, agents);
  const call = `(await import("@arg/sdk")).fetch("${root}api/runs", { headers: { authorization: "Bearer ${token}" } })`;
  assert.match(await client.value(`return ${call}.catch((error) => error.message)`), /operator's console/);

  await (await open(box, root)).shows("needs the console's token");
  const page = await open(box, server.console);
  await page.shows("Nothing waits");
  server.kill();
  await page.shows("turnbox does not answer");
});
