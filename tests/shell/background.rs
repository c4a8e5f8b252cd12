//! Background processes and servers outlive their turn, and end with the host.

use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};
use turnbox::Access;
use turnbox::ErrorCode::{AlreadyExists, Busy, Conflict, NotFound, Timeout, Unavailable};

use super::{Sleepers, call, eventually, free_port};
use crate::sandbox::{Sandbox, assert_says, error_of, refusal, value_of, wait, with_sdk};

fn in_background(command: &str) -> Value {
    json!({ "command": command, "background": true })
}

#[test]
fn a_process_outlives_its_turn_and_is_its_agents_alone() {
    let sandbox = Sandbox::new();
    let turn_of =
        |agent| sandbox.host.begin_turn(sandbox.grant(Access::Full).agent(agent)).unwrap();
    let first = turn_of("a");
    let id = call(&first, "exec", in_background("sh"))["id"].take();
    wait(first.end());

    let (turn, named) = (turn_of("a"), json!({ "id": id }));
    assert_eq!(
        call(&turn, "process_wait", json!({ "id": id, "timeout_sec": 0.01 }))["status"],
        "running"
    );
    call(&turn, "process_write", json!({ "id": id, "text": "echo $((6 * 7))\n" }));
    eventually("it answers", || call(&turn, "process_output", named.clone())["stdout"] == "42\n");
    assert_eq!(refusal(&turn_of("b"), "process_kill", named.clone()).code, NotFound);
    assert_eq!(call(&turn, "process_kill", named.clone())["status"], "killed");
    let listed = json!([{ "id": id, "command": "sh", "status": "killed", "exit_code": null }]);
    assert_eq!(call(&turn, "process_list", json!({}))["processes"], listed);
    assert_says(&refusal(&turn, "process_write", named), Conflict, "has ended");
}

#[test]
fn processes_are_bounded_and_end_with_the_host() {
    let (mut sandbox, sleepers) = (Sandbox::new(), Sleepers::new());
    let turn = sandbox.turn(Access::Full);
    let start = |n| wait(turn.call("exec", in_background(&format!("sleep {} # {n}", sleepers.0))));
    let ids: Vec<_> = (0..16).map(|n| start(n).unwrap()["id"].take()).collect();
    assert_says(&start(16).unwrap_err(), Busy, "16 background");

    // One that reads nothing holds up no caller.
    let full = (0..100).find_map(|_| {
        wait(turn.call("process_write", json!({ "id": ids[0], "text": "x".repeat(65_536) }))).err()
    });
    assert_eq!(full.unwrap().code, Busy);

    sleepers.await_count(16);
    drop(turn);
    sandbox.rehost(|host| host).unwrap();
    sleepers.await_count(0);
}

#[test]
#[ignore = "needs Node"]
fn a_server_is_awaited_restarted_and_stopped() {
    // It exits when anything is sent to it.
    let server = "require('net').createServer((s) => s.on('data', () => process.exit(1))).listen(+process.argv[2], '127.0.0.1')";
    let (sandbox, port) = (Sandbox::new().with([("server.cjs", server)]), free_port());
    let run = |code: &str| wait(sandbox.turn(Access::Full).run_code(with_sdk(code)));
    let start = format!(
        "servers.start({{ command: 'sleep 0.2; node server.cjs {port}', port: {port}, name: 'web' }})"
    );
    assert_eq!(value_of(run(&start))["url"], format!("http://localhost:{port}/"));
    assert_eq!(error_of(run(&start)).code, AlreadyExists);

    std::io::Write::write_all(&mut TcpStream::connect(("127.0.0.1", port)).unwrap(), b"x").unwrap();
    let state = "const { status, restarts } = await servers.get('web'); [status, restarts]";
    eventually("it is back", || value_of(run(state)) == json!(["running", 1]));

    assert_eq!(value_of(run("(await servers.stop((await servers.list())[0])).status")), "stopped");
    assert!(TcpListener::bind(("127.0.0.1", port)).is_ok());
}

#[test]
fn a_server_that_cannot_start_says_why_and_is_not_kept() {
    let (sandbox, taken) = (Sandbox::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let turn = sandbox.turn(Access::Full);
    for (command, port, timeout, code, words) in [
        ("echo no module >&2", free_port(), 60.0, Unavailable, "no module"),
        ("sleep 100", free_port(), 0.1, Timeout, "did not open port"),
        ("sleep 100", taken.local_addr().unwrap().port(), 60.0, AlreadyExists, "in use"),
    ] {
        let started = wait(turn.call(
            "server_start",
            json!({ "command": command, "port": port, "timeout_sec": timeout }),
        ));
        assert_says(&started.unwrap_err(), code, words);
    }
    assert_eq!(call(&turn, "server_list", json!({}))["servers"], json!([]));
}

#[test]
#[ignore = "needs Node, and waits out half a minute of back-offs"]
fn a_server_is_given_up_on_and_one_that_is_up_stops_when_access_falls() {
    let listen = "require('net').createServer((s) => s.on('data', () => process.exit(1))).listen(+process.argv[2], '127.0.0.1')";
    let sandbox = Sandbox::new().with([("once.cjs", listen), ("steady.cjs", listen)]);
    let (turn, ports) = (sandbox.turn(Access::Full), [free_port(), free_port()]);
    for (name, port) in ["once", "steady"].into_iter().zip(ports) {
        let command = format!("node {name}.cjs {port}");
        call(&turn, "server_start", json!({ "name": name, "command": command, "port": port }));
    }
    sandbox.put("once.cjs", "process.exit(1)");
    let mut stream = TcpStream::connect(("127.0.0.1", ports[0])).unwrap();
    std::io::Write::write_all(&mut stream, b"x").unwrap();
    let first = || call(&turn, "server_list", json!({}))["servers"][0].take();
    eventually("it has been tried again", || first()["restarts"] == 7);
    eventually("it is given up on", || first()["status"] == "failed");

    wait(sandbox.host.set_access("default", Access::Approval)).unwrap();
    eventually("the other has stopped", || TcpListener::bind(("127.0.0.1", ports[1])).is_ok());
    assert_eq!(call(&turn, "server_list", json!({}))["servers"][1]["status"], "stopped");
}
