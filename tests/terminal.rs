//! The manners that people expect of a command.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use crate::sandbox::{BINARY, Printed, Sandbox};
use crate::shell::Sleepers;

#[test]
fn bash_completes_commands_and_flags() {
    let script = r#"source <("$0" completions bash)
        COMP_WORDS=(turnbox roll) COMP_CWORD=1; _turnbox turnbox roll turnbox; echo "${COMPREPLY[@]}"
        COMP_WORDS=(turnbox run --dry) COMP_CWORD=2; _turnbox turnbox --dry run; echo "${COMPREPLY[@]}""#;
    let output = Sandbox::new().program("bash").args(["-c", script, BINARY]).output().unwrap();
    assert_eq!(Printed::from(output).success(), "rollback\n--dry-run\n");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::new();
    sandbox.turnbox(&["run", "-e", "1"]).success();
    for words in [&["run", "-e", "'x'.repeat(200000)"][..], &["types"], &["completions", "zsh"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let printed =
            Printed::from(sandbox.program(BINARY).args(words).stdout(writer).output().unwrap());
        assert_eq!((printed.status, &*printed.stderr), (Some(0), ""), "{words:?}");
    }
}

#[test]
#[ignore = "needs util-linux's script"]
fn colour_is_for_a_terminal_that_has_not_declined_it() {
    let sandbox = Sandbox::new();
    let has_colour = |words: &str, no_color: &str| {
        let mut terminal = sandbox.program("script");
        terminal.args(["-qec", &format!("\"$TURNBOX\" {words}"), "/dev/null"]);
        terminal.envs([("TURNBOX", BINARY), ("NO_COLOR", no_color), ("TERM", "xterm")]);
        terminal.output().unwrap().stdout.contains(&0x1b)
    };
    for words in ["run absent.js", "--help"] {
        assert_eq!([has_colour(words, ""), has_colour(words, "1")], [true, false], "{words}");
    }
    assert!(!sandbox.turnbox(&["run", "absent.js"]).stderr.contains('\x1b'));
}

#[test]
fn an_interrupt_ends_the_command_and_all_that_it_started() {
    let (sandbox, sleepers) = (Sandbox::new(), Sleepers::new());
    let order = serde_json::json!({ "command": format!("{}; wait", sleepers.scatter()) });
    let words = ["call", "shell_exec", &order.to_string(), "--access", "full"];
    // A test that is started in the background inherits SIGINT as ignored.
    let mut command = sandbox.program("env");
    command.args(["--default-signal=INT", BINARY]).args(words).stdout(Stdio::null());
    let mut child = command.spawn().unwrap();
    sleepers.await_count(3);
    sandbox.program("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(2));
    sleepers.await_count(0);
}

#[test]
#[ignore = "needs util-linux's script"]
fn always_typed_at_the_terminal_holds_when_nobody_is_there() {
    let (sandbox, order) = (Sandbox::new(), r#"{"command": "printf x >>runs"}"#);
    let unattended = || sandbox.turnbox(&["call", "shell_exec", order]).status;
    assert_eq!(unattended(), Some(1));
    let typed = r#"echo a | script -qec '"$TURNBOX" call shell_exec "$ORDER"' /dev/null"#;
    let mut terminal = sandbox.program("sh");
    terminal.args(["-c", typed]).envs([("TURNBOX", BINARY), ("ORDER", order)]);
    Printed::from(terminal.output().unwrap()).success();
    assert_eq!((unattended(), &*sandbox.text("runs")), (Some(0), "xx"));
}
