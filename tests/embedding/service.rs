//! The example service, over HTTP.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::sandbox::{BINARY, Sandbox, with_sdk};

/// The status, and the body.
fn request(address: &str, line: &str, key: &str, body: &str) -> (String, Value) {
    let (mut stream, mut reply) = (TcpStream::connect(address).unwrap(), String::new());
    let headers = format!(
        "authorization: Bearer {key}\r\ncontent-type: application/json\r\ncontent-length: {}",
        body.len()
    );
    stream.write_all(format!("{line} HTTP/1.0\r\n{headers}\r\n\r\n{body}").as_bytes()).unwrap();
    stream.read_to_string(&mut reply).unwrap();
    let (head, body) = reply.split_once("\r\n\r\n").unwrap();
    (head.split(' ').nth(1).unwrap().to_owned(), serde_json::from_str(body).unwrap_or_default())
}

#[test]
fn each_customer_has_its_own_orders_and_nothing_else() {
    let sandbox = Sandbox::new();
    let mut service =
        sandbox.program(std::path::Path::new(BINARY).with_file_name("examples/service"));
    let mut service =
        scopeguard::guard(service.stdout(Stdio::piped()).spawn().unwrap(), |mut child| {
            child.kill().and_then(|()| child.wait()).unwrap();
        });
    let line = BufReader::new(service.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let address = line.strip_prefix("Listening on ").unwrap();
    let run = |key, code| {
        request(address, "POST /run", key, &json!({ "code": with_sdk(code) }).to_string()).1
    };
    let paid = |key| {
        run(key, "(await tools.list_orders()).map(({ item, cents }) => [item, cents])")["value"]
            .take()
    };

    assert_eq!(run("ada-key", "tools.refund({ order_id: 1, cents: 1500 })")["ok"], true);
    for (key, code, error, words) in [
        (
            "ada-key",
            "tools.refund({ order_id: 2, cents: 9000 })",
            "permission_denied",
            "go through support",
        ),
        ("ada-key", "tools.refund({ order_id: 2, cents: 0 })", "bad_request", "`cents`"),
        ("bob-key", "tools.refund({ order_id: 1, cents: 100 })", "not_found", "no such order"),
        (
            "bob-key",
            "for (const _ of 'abcdef') await tools.list_orders()",
            "budget_exceeded",
            "5 calls",
        ),
        ("bob-key", "store.set('k', 1)", "permission_denied", "only what its rules allow"),
    ] {
        let failure = run(key, code)["error"].take();
        assert!(
            failure["code"] == error && failure["message"].as_str().unwrap().contains(words),
            "{failure}"
        );
    }
    assert_eq!(
        [paid("ada-key"), paid("bob-key")],
        [json!([["Lamp", 2500], ["Desk", 25000]]), json!([["Chair", 9000]])]
    );

    assert_eq!(request(address, "GET /prompt", "no-key", "").0, "401");
    let (_, prompt) = request(address, "GET /prompt", "bob-key", "");
    assert!(prompt["types"].as_str().unwrap().contains("What was paid, less any refunds."));
}
