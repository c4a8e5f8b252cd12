use std::time::Duration;

use serde_json::json;
use turnbox::ErrorCode::Unavailable;
use turnbox::{Access, CallStatus, Message, Postgres, Script};

use super::server::{Database, Server};
use super::sites::{Serving, send, site, status};
use crate::sandbox::{Sandbox, assert_says, error_of, refusal, wait, with_sdk};
use crate::shell::{Sleepers, call, eventually};

#[test]
#[ignore = "needs PostgreSQL"]
fn while_the_database_is_down_nothing_is_allowed_and_then_all_goes_on() {
    let mut server = Server::new(&[], 5432, "");
    let site =
        site(&server.url("postgres"), json!({ "agents": { "a": { "runner": ["echo", "done"] } } }));
    let serving = Serving::start(&site);
    assert_eq!(
        ["/health", "/ready", "/mcp"].map(|path| serving.status_of(path, "any")),
        [200, 503, 503]
    );
    assert!(site.turnbox(&["doctor"]).success().contains("missing  store"));
    server.start();
    eventually("it is ready", || serving.status_of("/ready", "") == 200);

    let (turn, sleepers) = (site.turn(Access::Full), Sleepers::new());
    call(&turn, "shell_exec", json!({ "command": sleepers.command(), "block_budget_sec": 0 }));
    let writing = with_sdk(
        "for (;;) { await fs.write('mark', ''); await new Promise((go) => setTimeout(go, 200)) }",
    );
    std::thread::scope(|scope| {
        let running = scope.spawn(|| wait(turn.run_code(Script::new(writing))));
        eventually("it writes", || site.has("mark"));
        server.stop();
        assert_says(&error_of(running.join().unwrap()), Unavailable, "out of reach");
    });
    assert_eq!(
        refusal(&turn, "write_file", json!({ "path": "a", "content": "" })).code,
        Unavailable
    );
    assert_says(
        &wait(site.host.send(Message::to("a", "lost"))).unwrap_err(),
        Unavailable,
        "cannot be reached",
    );
    eventually("its commands have been stopped", || sleepers.count() == 0);

    server.start();
    eventually("the same turn goes on", || {
        wait(turn.call("write_file", json!({ "path": "a", "content": "" }))).is_ok()
    });
    let sent = send(&site.host, "a", "hello");
    eventually("it is delivered", || status(&site.host, &sent).status == CallStatus::Completed);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_command_that_ends_in_a_short_outage_still_wakes_its_agent() {
    let mut server = Server::new(&[], 5432, "");
    server.start();
    let site = Sandbox::hosted(|host| {
        host.postgres(Postgres::new(server.url("postgres")).takeover(Duration::from_secs(600)))
    });
    let turn = site.host.begin_turn(site.grant(Access::Full).agent("a")).unwrap();
    let command = "until [ -e go ]; do sleep 0.02; done; touch gone";
    call(&turn, "exec", json!({ "command": command, "background": true, "notify": true }));
    server.stop();
    site.put("go", "");
    eventually("it has ended", || site.has("gone"));
    server.start();
    let evidence =
        || server.sql("postgres", "SELECT body -> 'evidence' ->> 'status' FROM all_wakes");
    eventually("its wake is due", || evidence() == "completed");
}

/// The first try starts a command, waits for the file `go`, and then tries to write, post and finish.
const RUNNER: &str = r#"
import { existsSync, readFileSync } from "node:fs";
const [sleeper, go] = process.argv.slice(2);
const prompt = readFileSync(0, "utf8");
const call = (name, input) =>
  fetch(process.env.TURNBOX_MCP_URL, {
    method: "POST",
    headers: { authorization: `Bearer ${process.env.TURNBOX_MCP_TOKEN}`, "content-type": "application/json",
      accept: "application/json, text/event-stream", "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": name },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: input,
      _meta: { "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} } } }),
  }).then((answer) => answer.text());
if (prompt.includes("An earlier try failed")) {
  console.log("taken over");
} else {
  console.error(await call("shell_exec", { command: sleeper, block_budget_sec: 0 }));
  while (!existsSync(go)) await new Promise((next) => setTimeout(next, 20));
  await Promise.all([call("write_file", { path: "late", content: "" }), call("finish", { summary: "late" })]);
}
"#;

#[test]
#[ignore = "needs PostgreSQL and Node"]
fn a_frozen_host_loses_its_turn_and_its_commands_and_can_add_nothing() {
    let (database, sleepers) = (Database::new(), Sleepers::new());
    let runner = json!(["node", "../../../runner.mjs", sleepers.command(), "../../../go"]);
    let agent = json!({ "runner": runner, "access": "full", "surface": "all" });
    let site = site(&database.url(), json!({ "agents": { "a": agent } }))
        .with([("../home/runner.mjs", RUNNER)]);
    let frozen = Serving::start(&site);
    let sent = send(&site.host, "a", "work");
    eventually("its command runs", || sleepers.count() == 1);
    frozen.signal("STOP");
    site.put("../home/go", "");

    let _other = Serving::start(&site);
    eventually("another has finished it", || {
        status(&site.host, &sent).status == CallStatus::Completed
    });
    assert_eq!(sleepers.count(), 0);
    frozen.signal("CONT");
    eventually("it has given up", || site.text("../log").contains("has not finished wake-1"));
    let said = wait(site.host.messages(&sent.chat_id, None, 10)).unwrap();
    assert_eq!(said.iter().map(|it| &*it.text).collect::<Vec<_>>(), ["work", "taken over"]);
    assert!(!site.has("../home/agents/a/workspace/late"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn idle_hosts_send_the_database_nothing() {
    let mut server = Server::new(&[], 5432, "log_statement = all");
    server.start();
    let site = site(
        &server.url("postgres"),
        json!({ "agents": { "a": { "runner": ["echo", "done"] }, "b": {} } }),
    );
    let (hosts, token) =
        ([(); 2].map(|()| Serving::start(&site)), site.turnbox(&["token", "new", "a"]).success());
    assert_eq!(hosts[0].status_of("/mcp", token.trim()), 200);
    site.turnbox(&["send", "b", "nobody delivers this"]).success();
    assert_eq!(site.turnbox(&["send", "a", "hello", "--wait"]).success(), "done\n");

    let logged = || server.folder.join("log").metadata().unwrap().len();
    eventually("they are silent for twice the time of a takeover", || {
        let before = logged();
        (0..60).all(|_| {
            std::thread::sleep(Duration::from_millis(100));
            logged() == before
        })
    });
    let before = logged();
    assert_eq!(site.turnbox(&["send", "a", "again", "--wait"]).success(), "done\n");
    assert!(logged() > before);
}
