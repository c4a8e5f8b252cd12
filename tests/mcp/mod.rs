//! MCP, against the official TypeScript client, the reference servers and the conformance suite.

use crate::sandbox::{BINARY, Printed, Sandbox, repository};

/// Runs one of this folder's files of Node tests.
pub fn passes(sandbox: &Sandbox, file: &str) {
    let mut node = sandbox.program("node");
    node.args(["--test", "--test-timeout=240000", "--test-force-exit", "--test-reporter=spec"]);
    node.arg(repository().join("tests/mcp").join(file))
        .env("TURNBOX", std::path::absolute(BINARY).unwrap());
    let Printed { status, stdout, stderr } = node.output().unwrap().into();
    assert!(status == Some(0) && !stdout.contains("pass 0"), "{stdout}{stderr}");
}

macro_rules! in_node {
    ($($name:ident: $file:literal,)*) => {$(
        #[test]
        #[ignore = "needs Node, and the packages in package.json"]
        fn $name() {
            passes(&Sandbox::new().with_probe("echo_plugin", "read"), $file);
        }
    )*};
}

in_node! {
    calls_work_on_each_transport_and_version: "calls.js",
    every_result_fits_in_a_message: "sizes.js",
    every_request_is_answered: "wire.js",
    servers_are_mounted_as_they_really_behave: "http-mounts.js",
    tools_are_listed_and_found: "discovery.js",
    a_server_is_safe_with_no_settings: "defaults.js",
    the_http_server_guards_itself: "http.js",
    the_http_server_speaks_tls: "tls.js",
    other_servers_tools_are_actions: "mounts.js",
    pictures_reach_the_model_and_outputs_get_types: "pictures.js",
    runs_are_kept_paused_counted_and_traced: "runs.js",
    runners_take_turns_and_outlast_their_hosts: "runners.js",
    fetch_works_and_its_secrets_are_never_seen: "fetching.js",
    a_mounted_server_is_logged_in_to: "logins.js",
    the_conformance_scenarios_pass: "conformance.js",
}

#[test]
fn a_wrong_flag_or_server_entry_is_said_before_any_protocol() {
    let sandbox = Sandbox::new();
    for (config, flags, words) in [
        ("", &["mcp", "--workspace", "absent"][..], "absent"),
        ("", &["mcp", "--tools", "workspace_raed"], "workspace_read"),
        ("mcp_servers:\n  a: {command: x, url: y}", &["mcp"], "line 2: a server has either"),
        ("mcp_servers:\n  a__b: {command: x}", &["mcp"], "a server's name"),
        ("mcp_servers:\n  a: {comand: x}", &["serve"], "Did you mean `command`?"),
    ] {
        sandbox.put("../home/config.yaml", config);
        let printed = sandbox.turnbox(flags);
        assert_eq!((printed.status, &*printed.stdout), (Some(2), ""), "{printed:?}");
        assert!(printed.stderr.contains(words), "{printed:?}");
    }
}

#[test]
fn a_host_that_is_up_sees_plugins_come_and_go() {
    let sandbox = Sandbox::new();
    let give =
        |sandbox: &Sandbox| sandbox.call("late", serde_json::json!({ "do": "give", "with": "1" }));
    assert!(give(&sandbox).is_err());
    let sandbox = sandbox.with_probe("late", "read");
    assert_eq!(give(&sandbox).unwrap(), 1);
    sandbox.turnbox(&["plugin", "remove", "late"]).success();
    assert_eq!(give(&sandbox).unwrap_err().code, turnbox::ErrorCode::NotFound);
}
