//! The configuration file.

use crate::sandbox::{Sandbox, with_sdk};

const CONFIG: &str = "../home/config.yaml";

#[test]
fn an_agent_has_its_own_folder_and_access() {
    let config = "\u{feff}agents:\r\n  reader: {workspace: ../docs, access: read-only}\r\n  talker:\r\n    workspace: none\r\n";
    let sandbox = Sandbox::new().with([(CONFIG, config), ("../docs/a", "docs")]);
    let run =
        |code, flags: &[&str]| sandbox.turnbox(&[&["run", "-e", &with_sdk(code)], flags].concat());
    assert_eq!(run("fs.read('a')", &["--agent", "reader"]).success(), "docs\n");
    assert!(run("fs.mkdir('d')", &["--agent", "reader"]).stderr.contains("read-only"));
    assert!(run("fs.list('.')", &["--agent", "talker"]).stderr.contains("chat-only"));
    run("fs.mkdir('d')", &["--agent", "reader", "--access", "approval"]).success();
    run("fs.mkdir('d')", &["--agent", "new"]).success();
    assert!(sandbox.has("../docs/d") && sandbox.has("../home/agents/new/workspace/d"));
}

#[test]
fn limits_come_from_the_file_unless_a_flag_says_otherwise() {
    let sandbox = Sandbox::new()
        .with([(CONFIG, "limits: {max_calls: 0, timeout: 1.5, result: 1KiB, logs: 100}")]);
    let script = with_sdk("fs.exists('a')");
    assert!(sandbox.turnbox(&["run", "-e", &script]).stderr.contains("budget_exceeded"));
    assert_eq!(sandbox.turnbox(&["run", "-e", &script, "--max-calls", "1"]).success(), "false\n");
    assert!(sandbox.turnbox(&["run", "-e", "'x'.repeat(2000)"]).stderr.contains("too_large"));
}

#[test]
fn a_mistake_is_reported_with_its_line() {
    let sandbox = Sandbox::new();
    for (config, words) in [
        ("agents:\n  a:\n    acess: full\n", "line 3: unknown key `acess`. Did you mean `access`?"),
        ("\nagent: {}\n", "line 2: unknown key `agent`. Did you mean `agents`?"),
        (
            "agents:\n  a: {access: readonly}\n",
            "line 2: unknown value `readonly`. Did you mean `read-only`?",
        ),
        ("limits:\n  memory: lots\n", "line 2: `lots` is not a size"),
        ("agents:\n  a: {}\n  a: {}\n", "line 3"),
        ("agents: [\n", "line "),
    ] {
        sandbox.put(CONFIG, config);
        let printed = sandbox.turnbox(&["run", "-e", "1"]);
        assert!(printed.status == Some(2) && printed.stderr.contains(words), "{printed:?}");
    }
}

#[test]
fn an_empty_file_will_do_and_none_is_taken_from_the_workspace() {
    let sandbox = Sandbox::new().with([("config.yaml", "broken: [")]);
    for config in ["", "# nothing yet\n", "agents:\n", "agents:\n  a:\nlimits:\n"] {
        sandbox.put(CONFIG, config);
        assert_eq!(sandbox.turnbox(&["run", "-e", "1"]).success(), "1\n");
    }
}
