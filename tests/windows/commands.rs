use std::process::Stdio;

use serde_json::{Value, json};
use turnbox::ErrorCode::{PermissionDenied, Unavailable};
use turnbox::{Access, NativeSandbox, Turn};

use crate::sandbox::{BINARY, Sandbox, assert_says, refusal, wait};
use crate::shell::{call, eventually, stdout};

fn run(turn: &Turn, command: &str) -> Value {
    call(turn, "shell_exec", json!({ "command": command, "block_budget_sec": 60 }))
}

/// A program that starts another apart from itself. That one holds a port until it is ended, or for two minutes.
const LEAVES_ONE: &str = r#"
const listen = `const server = require("net").createServer().listen(0, "127.0.0.1", () => {
  require("fs").writeFileSync("port.new", String(server.address().port)); require("fs").renameSync("port.new", "port");
}); setTimeout(process.exit, 120000)`;
require("child_process").spawn(process.execPath, ["-e", listen], { detached: true, stdio: "ignore" }).unref();"#;

fn is_listening(sandbox: &Sandbox) -> bool {
    sandbox.has("port")
        && std::net::TcpStream::connect(format!("127.0.0.1:{}", sandbox.text("port"))).is_ok()
}

#[test]
fn a_command_is_powershell_and_its_text_is_utf_8() {
    let sandbox = Sandbox::new().with([("sub/é.txt", "žluť 日本")]);
    let turn = sandbox.turn(Access::Full);
    let command = r#"Get-Content sub\é.txt; "a ""b"" $(1 + 1)"; node -p "'→'" | ForEach-Object { $_.Length }; 'ü' > out.txt"#;
    assert_eq!(stdout(&turn, command), "žluť 日本\r\na \"b\" 2\r\n1\r\n");
    assert_eq!(sandbox.text("out.txt").trim_start_matches('\u{feff}'), "ü\r\n");
    let given = json!({ "command": "(Get-Item .).Name; node -e 'process.stdin.pipe(process.stdout)'", "cwd": "sub", "stdin_text": "ñ", "block_budget_sec": 60 });
    assert_eq!(call(&turn, "shell_exec", given)["stdout"], "sub\r\nñ");
}

#[test]
fn the_status_is_that_of_the_last_statement() {
    let sandbox = Sandbox::new();
    let turn = sandbox.turn(Access::Full);
    for (command, status, printed) in [
        ("node -e 'process.exit(7)' # a comment", 7, ""),
        ("node -e 'process.exit(7)'; 'after'", 0, "after"),
        ("[pscustomobject]@{ Cell = 'shown' }; Get-Item absent", 1, "shown"),
        ("no-such-program", 1, "no-such-program"),
        ("'first'; exit 3", 3, "first"),
        ("if (", 1, "Missing"),
    ] {
        let result = run(&turn, command);
        assert_eq!(result["exit_code"], status, "{command}: {result}");
        assert!(result.to_string().contains(printed), "{command}: {result}");
    }
}

#[test]
fn all_that_a_command_started_ends_with_its_turn_or_its_time() {
    let sandbox = Sandbox::new().with([("leave.cjs", LEAVES_ONE)]);
    let turn = sandbox.turn(Access::Full);
    stdout(&turn, "node leave.cjs");
    eventually("it listens", || is_listening(&sandbox));
    let slow = json!({ "command": "Start-Sleep 100", "timeout_sec": 1, "block_budget_sec": 60 });
    assert_eq!(call(&turn, "shell_exec", slow)["status"], "timed_out");
    assert!(is_listening(&sandbox));
    wait(turn.end());
    eventually("it has gone", || !is_listening(&sandbox));
}

#[test]
fn nothing_outlives_a_host_that_is_killed() {
    let sandbox = Sandbox::new()
        .with([("leave.cjs", format!("{LEAVES_ONE} setTimeout(() => {{}}, 120000)"))]);
    let mut host = sandbox
        .program(BINARY)
        .args(["exec", "--", "node", "leave.cjs"])
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    eventually("it listens", || is_listening(&sandbox));
    host.kill().and_then(|()| host.wait()).unwrap();
    eventually("it has gone", || !is_listening(&sandbox));
}

#[test]
fn a_node_program_reaches_the_sdk_over_a_named_pipe() {
    let script = r#"import { fs } from "@arg/sdk";
        await fs.write("b.txt", await fs.read("a.txt") + "!");
        console.log(process.env.ARG_ENDPOINT.slice(0, 9), process.env.ARG_COMMAND)"#;
    let sandbox = Sandbox::new().with([("use.mjs", script), ("a.txt", "é")]);
    assert_eq!(stdout(&sandbox.turn(Access::Full), "node use.mjs"), "\\\\.\\pipe\\ undefined\n");
    assert_eq!(sandbox.text("b.txt"), "é!");
}

#[test]
fn rules_read_a_command_as_powershell_does() {
    let sandbox = Sandbox::new().with([("private.txt", "secret"), ("a.txt", "plain")]);
    let rules =
        ["allow command(Get-Content *)", "deny command(hostname)", "deny read(private.txt)"];
    let turn = sandbox.ruled(Access::Approval, &rules);
    assert_eq!(stdout(&turn, r"Get-Content .\a.txt"), "plain\r\n");
    for (command, words) in [
        ("Get-Content (Get-Date)", "approv"),
        ("Get-Content a.txt; & 'HOSTNAME.EXE'", "command(hostname)"),
        (r"Get-Content .\PRIVATE.TXT", "read(private.txt)"),
    ] {
        assert_says(
            &refusal(&turn, "shell_exec", json!({ "command": command })),
            PermissionDenied,
            words,
        );
    }
}

#[test]
fn a_sandbox_that_windows_lacks_is_unavailable() {
    let sandbox = Sandbox::new();
    let grant =
        sandbox.grant(Access::Full).sandbox(turnbox::Sandbox::Native(NativeSandbox::default()));
    let turn = sandbox.host.begin_turn(grant).unwrap();
    assert_says(
        &refusal(&turn, "shell_exec", json!({ "command": "1" })),
        Unavailable,
        "Linux or macOS",
    );
}
