use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::sandbox::{BINARY, Sandbox};

struct Client {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Client {
    fn new(sandbox: &Sandbox) -> Self {
        let mut host = sandbox.program(BINARY);
        let mut child =
            host.arg("rpc").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    fn exchange(&mut self, line: impl std::fmt::Display) -> Value {
        write!(self.child.stdin.as_ref().unwrap(), "{line}\r\n").unwrap();
        serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap()
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.exchange(json!({ "jsonrpc": "2.0", "id": "a", "method": method, "params": params }))
    }

    #[track_caller]
    fn is_refused(&mut self, method: &str, params: Value, code: &str, words: &str) {
        let error = &self.ask(method, params)["error"];
        assert!(
            error["data"]["code"] == code && error["message"].to_string().contains(words),
            "{error}"
        );
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        assert!(self.child.wait().unwrap().success() || std::thread::panicking());
    }
}

#[test]
fn a_wrong_message_is_answered_and_the_host_goes_on() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(&sandbox);
    client.is_refused("turn.start", json!({}), "bad_request", "initialize");
    client.is_refused(
        "initialize",
        json!({ "protocol": 2, "new": 1 }),
        "unsupported_capability",
        "protocol",
    );
    assert_eq!(client.ask("initialize", json!({ "protocol": 1 }))["result"]["protocol"], 1);
    assert_eq!(client.exchange("{ not JSON")["error"]["code"], -32700);
    client.is_refused("turn.begin", json!({}), "unsupported_capability", "turn.begin");
    client.is_refused(
        "turn.start",
        json!({ "grant": { "acess": "full" } }),
        "bad_request",
        "acess",
    );
    client.is_refused(
        "turn.start",
        json!({ "grant": { "deny": ["reed(a)"] } }),
        "bad_request",
        "deny[0]",
    );
    client.is_refused("turn.tools", json!({ "turn_id": "gone" }), "not_found", "gone");
}

#[test]
fn an_action_is_a_request_to_the_client() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(&sandbox);
    client.ask("initialize", json!({ "protocol": 1 }));
    let double =
        json!({ "name": "double", "input_schema": { "type": "object" }, "effect": "read" });
    let turn = client.ask("turn.start", json!({ "actions": [double] }))["result"]["turn_id"].take();
    let script = json!({ "code": "import { tools } from '@arg/sdk'; tools.double({ n: 21 })" });
    let asked = client.ask("turn.run_code", json!({ "turn_id": turn, "script": script }));
    assert_eq!((&asked["method"], &asked["params"]["input"]["n"]), (&json!("action"), &json!(21)));
    let answered = client.exchange(json!({ "jsonrpc": "2.0", "id": asked["id"], "result": 42 }));
    assert_eq!((&answered["id"], &answered["result"]["value"]), (&json!("a"), &json!(42)));
}
