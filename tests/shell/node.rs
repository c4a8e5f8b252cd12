//! A command's Node scripts import the SDK, and meet the same gate.

use std::time::Duration;

use serde_json::{Value, json};
use turnbox::Access;

use super::{call, eventually, stdout};
use crate::sandbox::{BINARY, Printed, Sandbox, wait};

const TRY: &str = r#"import * as sdk from "@arg/sdk";
    const attempt = new Function("sdk", `with (sdk) return (async () => ${process.argv[2]})()`);
    console.log(await attempt(sdk).then(() => "ok", (error) => `${error.code}: ${error.message}`));"#;

#[test]
#[ignore = "needs Node"]
fn node_and_the_isolate_give_the_same_results() {
    let seen = |arguments: &[&str]| {
        let sandbox = Sandbox::new().with([("../sdk.mjs", include_str!("sdk.js"))]);
        // Too long for a socket's address, and awkward to quote.
        let home = sandbox.path(format!("../a \"home\" {}", "x".repeat(100)));
        Printed::from(
            sandbox.program(BINARY).args(arguments).env("TURNBOX_HOME", home).output().unwrap(),
        )
        .success();
        serde_json::from_str::<Vec<Value>>(&sandbox.text("seen.json")).unwrap()
    };
    let in_isolate = seen(&["run", "--access", "full", "../sdk.mjs"]);
    let in_node = seen(&["exec", "--access", "full", "--", "node", "../sdk.mjs"]);
    assert_eq!((in_node.len(), in_isolate.len()), (34, 34));
    in_node.iter().zip(&in_isolate).for_each(|(node, isolate)| assert_eq!(node, isolate));
}

#[test]
#[ignore = "needs Node"]
fn a_capability_has_its_turns_grant_and_its_own_budget() {
    let sandbox = Sandbox::new().with([("try.mjs", TRY)]);
    let many = "{ for (let i = 0; i < 101; i++) await fs.exists('a') }";
    for (flags, code, expected) in [
        (&["--access", "read-only"][..], "fs.read('try.mjs')", "ok"),
        (&["--access", "read-only"], "fs.write('a', '')", "permission_denied"),
        (&[], "fs.write('a', '')", "ok"),
        (&[], "csv.parse('a')", "unsupported_capability"),
        (&[], "code.run('true')", "permission_denied"),
        (&["--access", "full"], "code.run('true')", "ok"),
        (&["--access", "full", "--no-code"], "code.run('true')", "permission_denied"),
        (&["--access", "full"], "actions.run('run_code', { code: '1' })", "permission_denied"),
        (&["--tools", "shell_exec"], "fs.exists('a')", "permission_denied"),
        (&["--no-workspace"], "fs.exists('a')", "permission_denied"),
        (&[], many, "budget_exceeded"),
    ] {
        let printed = sandbox
            .turnbox(&[&["exec"], flags, &["--", "node", "try.mjs", code]].concat())
            .success();
        assert!(printed.starts_with(expected), "{code} with {flags:?}: {printed}");
    }
    // The budget is the command's, however many programs share it.
    let sixty = format!("node try.mjs \"{}\"", many.replace("101", "60"));
    assert!(
        stdout(&sandbox.turn(Access::Full), &format!("{sixty}; {sixty}"))
            .starts_with("ok\nbudget_exceeded")
    );
    assert_eq!(sandbox.tree().len(), 2, "nothing is installed in the workspace");
}

#[test]
#[ignore = "needs Node"]
fn a_wrong_revoked_or_expired_token_is_refused() {
    const ASK: &str = "node try.mjs 'auth.principal()'";
    let sandbox = Sandbox::new().with([("try.mjs", TRY)]);
    let turn = sandbox.turn(Access::Full);
    assert_eq!(stdout(&turn, &format!("echo $ARG_TOKEN >token; {ASK}")), "ok\n");
    for token in ["$(cat token)", "wrong", "''"] {
        assert!(
            stdout(&turn, &format!("ARG_TOKEN={token} {ASK}")).starts_with("permission_denied")
        );
    }

    // A connection that is already open is cut off too.
    let poll = "node try.mjs '{ await fs.write(`up`, ``); for (;;) { await new Promise((go) => setTimeout(go, 500)); await fs.exists(`a`) } }'";
    let id = call(&turn, "exec", json!({ "command": poll, "background": true }))["id"].take();
    eventually("it has connected", || sandbox.has("up"));
    wait(turn.end());
    let ended = call(&sandbox.turn(Access::Full), "process_wait", json!({ "id": id }));
    assert!(ended["stdout"].as_str().unwrap().contains("revoked when its turn ended"), "{ended}");

    let brief = Sandbox::limited(|limits| limits.capability_lifetime = Duration::from_millis(1))
        .with([("try.mjs", TRY)]);
    assert!(
        stdout(&brief.turn(Access::Full), &format!("sleep 0.01; {ASK}")).contains("has expired")
    );
}

#[test]
#[ignore = "needs Node"]
fn junk_on_the_socket_is_answered_and_in_the_end_refused() {
    let client = r#"const socket = require("net").connect(process.env.ARG_ENDPOINT);
        socket.write(`${process.env.ARG_TOKEN}\n{"id": 1, "call": {"poll": [9]}}\n${"junk\n".repeat(250)}`);
        let count = 0, codes = new Set();
        require("readline").createInterface({ input: socket }).on("line", (line) => {
            codes.add(JSON.parse(line).error.code);
            if (++count === 251) console.log([...codes].join()), process.exit();
        });"#;
    let sandbox = Sandbox::new().with([("client.cjs", client)]);
    assert_eq!(
        stdout(&sandbox.turn(Access::Full), "node client.cjs"),
        "bad_request,budget_exceeded\n"
    );
}

#[test]
#[ignore = "needs Node and Landlock"]
fn the_sdk_works_where_the_sandbox_can_allow_no_socket() {
    let script = r#"import { fs } from "@arg/sdk";
        await fs.write(process.pid + ".txt", "x".repeat(300_000));
        console.log((await fs.read(process.pid + ".txt")).length);"#;
    let sandbox = Sandbox::new().with([("a.mjs", script)]);
    // Node closes the descriptors that it inherited, as npm does, and the two run at once.
    let both = r#"node -e 'child_process.execSync("node a.mjs & node a.mjs; wait", { stdio: "inherit" })'
        ls "$ARG_PIPES/in" || cat "$ARG_PIPES/in/knock" || echo private"#;
    for version in ["3", "6"] {
        let mut host = sandbox.program(BINARY);
        host.args(["exec", "--sandbox", "native", "--", "sh", "-c", both]);
        let printed = Printed::from(host.env("TURNBOX_LANDLOCK_ABI", version).output().unwrap());
        assert_eq!(printed.success(), "300000\n300000\nprivate\n");
    }
}

#[test]
#[ignore = "needs Node, and the packages in package.json"]
fn tsx_and_require_work_beside_the_hook() {
    let sandbox = Sandbox::new().with([
        ("a.ts", "import { n } from './b'; console.log(n satisfies number)"),
        ("b.ts", "export const n: number = 1"),
        ("c.mts", "import { fs } from '@arg/sdk'; console.log(await fs.exists('b.ts' as string))"),
        ("d.cjs", "require('@arg/sdk/fs').exists('b.ts').then(console.log)"),
    ]);
    let tsx = crate::sandbox::repository().join("node_modules/.bin/tsx");
    let command = format!("{tsx:?} a.ts && {tsx:?} c.mts && node d.cjs");
    assert_eq!(stdout(&sandbox.turn(Access::Full), &command), "1\ntrue\ntrue\n");
}
