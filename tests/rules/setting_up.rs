//! Rules in the configuration and as flags, `policy check` and `init`.

use serde_json::json;

use crate::sandbox::Sandbox;

#[test]
fn policy_check_asks_the_gate_and_runs_nothing() {
    let config = "agents: {default: {deny: [read(keys/)], ask: [write(m/**)], allow: [command(touch *), http(GET a.example)]}}";
    let sandbox =
        Sandbox::new().with([("../home/config.yaml", config), ("keys/a", ""), (".env", "")]);
    let before = sandbox.tree();
    for (words, decision, reason) in [
        (&["read", "keys/a"][..], "deny", "read(keys/)"),
        (&["read", ".env"], "ask", "protected"),
        (&["read", ".env", "--guest"], "deny", "protected"),
        (&["read", ".env", "--guest", "--allow", "read(.env)"], "allow", "read(.env)"),
        (&["write", "m/1.sql"], "ask", "write(m/**)"),
        (&["write", "new"], "allow", "approval access"),
        (&["command", "touch a", "--guest"], "allow", "command(touch *)"),
        (&["command", "touch a > b"], "ask", "No rule"),
        (&["command", "touch a > b", "--allow", "write(b)"], "allow", "command(touch *)"),
        (&["command", "cd src && touch a"], "allow", "command(touch *)"),
        (&["command", "cd /tmp && touch a"], "ask", "No rule"),
        (&["command", "touch k*"], "deny", "a glob"),
        (&["command", "touch .e*"], "ask", "No rule"),
        (&["command", "touch keys/a"], "deny", "read(keys/)"),
        (&["command", "ls", "--guest", "--scripts-ask"], "ask", "No rule"),
        (&["http", "a.example/x", "--guest"], "allow", "http(GET a.example)"),
        (&["http", "POST a.example/x", "--guest"], "deny", "rule"),
        (&["http", "http://10.0.0.1/", "--allow", "http(*)"], "deny", "private"),
        (
            &["action", "chat_send agent=b", "--allow", "action(chat_send agent=b)"],
            "allow",
            "agent=b",
        ),
    ] {
        let found = sandbox.turnbox(&[&["policy", "check", "--json"], words].concat()).json();
        let says = found["reason"].as_str().is_some_and(|it| it.contains(reason));
        assert!(found["decision"] == decision && says, "{words:?}: {found}");
    }
    assert_eq!(sandbox.tree(), before);
    for words in [&["policy", "check", "read", "keys/a"][..], &["doctor"]] {
        assert!(sandbox.turnbox(words).stdout.contains("`none` hides no path"), "{words:?}");
    }
    let rules =
        sandbox.turnbox(&["call", "get_workspace", "--deny", "read(b)"]).json()["rules"].take();
    assert_eq!(
        (&rules["deny"], &rules["ask"]),
        (&json!(["read(keys/)", "read(b)"]), &json!(["write(m/**)"]))
    );
}

#[test]
fn a_wrong_rule_or_secret_stops_the_command_with_its_place() {
    let sandbox = Sandbox::new();
    for (config, flags, words) in [
        (
            "agents:\n  default:\n    deny:\n      - read(a)\n      - reed(b)\n",
            &[][..],
            &["line 5", "`read(**/*.pem)`"][..],
        ),
        ("", &["--allow", "cargo test"], &["--allow", "`command(cargo test *)`"]),
        ("", &["--deny", "action(shell_exec)"], &["the kind `command`"]),
        ("agents: {default: {secrets: [none]}}", &[], &["`none`"]),
        ("secrets: {a: {env: A}}", &[], &["`hosts`"]),
        ("network: {proxy: 'user:kraken@nowhere'}", &[], &["proxy is no URL"]),
    ] {
        sandbox.put("../home/config.yaml", config);
        let printed = sandbox.turnbox(&[&["run", "-e", "1"], flags].concat());
        let says = |word: &&str| printed.stderr.contains(word);
        assert!(
            printed.status == Some(2) && words.iter().all(says) && !says(&"kraken"),
            "{printed:?}"
        );
    }
}

#[test]
fn init_proposes_an_agent_and_adds_it_only_with_consent() {
    let old = "\u{feff}# Mine.\r\nagents:\r\n    other: {access: full}\r\n";
    let sandbox = Sandbox::new().with([
        ("../home/config.yaml", old),
        ("Cargo.toml", ""),
        ("package.json", r#"{"scripts": {"test": "x", "deploy": "x"}}"#),
        ("api [1]/.env", ""),
        (".env.example", ""),
    ]);
    let proposed = sandbox.turnbox(&["init", "--agent", "coder"]).success();
    assert!(proposed.contains("claude mcp add turnbox -- turnbox mcp --agent coder"), "{proposed}");
    assert_eq!(sandbox.text("../home/config.yaml"), old);

    sandbox.turnbox(&["init", "--agent", "coder", "--yes"]).success();
    let new = sandbox.text("../home/config.yaml");
    assert!(old.split_inclusive('\n').all(|line| new.contains(line)), "{new}");
    for (kind, target, decision) in [
        ("command", "cargo test --lib", "allow"),
        ("command", "npm test", "allow"),
        ("command", "npm run deploy", "ask"),
        ("read", "api [1]/.env", "deny"),
        ("read", ".env.example", "allow"),
    ] {
        let found =
            sandbox.turnbox(&["policy", "check", kind, target, "--agent", "coder", "--json"]);
        assert_eq!(found.json()["decision"], decision, "{target}");
    }
    assert!(sandbox.turnbox(&["init", "--agent", "coder", "--yes"]).stderr.contains("already"));
}
