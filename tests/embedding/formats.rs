//! The API's values as JSON, and what a model is told.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use turnbox::{
    Access, DoneWhen, Effect, Grant, Imports, Language, Limits, Listing, NativeSandbox, Switch,
    Turn,
};

use super::{echo, names, only, run};
use crate::sandbox::{Sandbox, wait};

fn again<T: Serialize + DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

#[test]
fn a_grant_comes_back_whole() {
    let rule = |text: &str| text.parse().unwrap();
    let full = Grant::new()
        .agent("a b")
        .workspace("/srv")
        .access(Access::Full)
        .allow(rule("action(a)"))
        .ask(rule("command(rm *)"))
        .deny(rule("read(*.pem)"))
        .scripts_ask(true)
        .pause_unattended(true)
        .record(true)
        .secrets(["key"])
        .without(Switch::Web)
        .tools(["run_code"])
        .planning(true)
        .checkpoints(false)
        .checkpoint_max_bytes(1)
        .sandbox(turnbox::Sandbox::Native(NativeSandbox::default()))
        .pass_env(["CI"])
        .time_zone("UTC")
        .locale("de")
        .language(Language::Python)
        .imports(Imports::Workspace)
        .pause_repeats(false)
        .outside_writes(true)
        .worktree(true)
        .worktree_setup("make")
        .done_when(DoneWhen::new().todo());
    for grant in [full, Grant::new(), only("action(a)"), Grant::nothing().access(Access::Approval)]
    {
        assert_eq!(format!("{:?}", again(&grant)), format!("{grant:?}"));
    }
    let read = |json: Value| {
        serde_json::from_value::<Grant>(json)
            .map(|it| format!("{it:?}"))
            .map_err(|it| it.to_string())
    };
    assert_eq!(read(json!({})).unwrap(), format!("{:?}", Grant::new()));
    assert_eq!(
        read(json!({ "from_nothing": true, "allow": ["action(a)"] })).unwrap(),
        format!("{:?}", only("action(a)"))
    );
    assert!(read(json!({ "denny": [] })).unwrap_err().contains("`denny`"));
    assert!(read(json!({ "deny": ["all"] })).unwrap_err().contains("is no rule"));
}

#[test]
fn limits_outcomes_errors_and_tools_come_back_whole() {
    let mut limits = Limits::default();
    (limits.deadline, limits.timeout) = (Some(Duration::from_micros(1500)), Duration::MAX);
    assert_eq!(again(&limits), limits);
    let read: Limits = serde_json::from_value(json!({ "deadline": "2s", "max_calls": 3 })).unwrap();
    assert_eq!(
        (read.deadline, read.max_calls, read.log_bytes),
        (Some(Duration::from_secs(2)), 3, limits.log_bytes)
    );
    assert!(serde_json::from_value::<Limits>(json!({ "max_call": 3 })).is_err());

    let turn = Sandbox::new();
    let turn = turn.turn(Access::Approval);
    let outcome = run(&turn, "console.log(1); await fs.write('a', ''); await tools.nope()");
    assert_eq!(format!("{:?}", again(&outcome)), format!("{outcome:?}"));
    let error = wait(turn.call("nope", json!({}))).unwrap_err();
    assert_eq!((again(&error), again(&turn.tools())), (error, turn.tools()));
}

#[test]
fn the_short_list_is_mcps_with_the_turns_own() {
    let sandbox = Sandbox::new();
    let grant = sandbox.grant(Access::Full);
    let mut mcps = names(wait(sandbox.host.tools(&grant, Listing::Common, &[])));
    mcps.push("own".into());
    let turn =
        sandbox.host.begin_turn(Turn::builder(grant).action(echo("own", Effect::Read))).unwrap();
    assert_eq!(names(turn.tools_up_to(Listing::Common)), mcps);
    assert!(mcps.len() * 2 < turn.tools().len());
}

fn types_of(sandbox: &Sandbox, grant: Grant) -> String {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Ticket {
        id: u32,
    }
    let title = turnbox::Action::new("title", "Gives a title.", |Ticket { id }| async move {
        Ok(id.to_string())
    });
    let turn = Turn::builder(grant).action(title).action(echo("hidden", Effect::Read));
    sandbox.host.begin_turn(turn).unwrap().types()
}

#[test]
fn the_types_are_of_what_the_turn_can_use() {
    let sandbox = Sandbox::new();
    let narrow = types_of(&sandbox, only("action(title)"));
    let wide = types_of(&sandbox, sandbox.grant(Access::Full));
    for declared in ["export const fs", "export const store", "export const code", "\"hidden\": {"]
    {
        assert!(wide.contains(declared) && !narrow.contains(declared), "{declared}");
    }
    assert!(narrow.contains("export const csv") && narrow.contains("\"title\": {"));
    let python = types_of(&sandbox, only("action(title)").language(Language::Python));
    assert!(
        python.contains("def title(self, *, id: int) -> str:") && !python.contains("def read_many"),
        "{python}"
    );
}

#[test]
#[ignore = "needs TypeScript"]
fn the_types_are_a_whole_declaration_file() {
    let script = "import { tools } from '@arg/sdk';
        (await tools.title({ id: 1 })) satisfies string;
        // @ts-expect-error: its input is checked
        await tools.title({ id: 'a' });";
    let sandbox =
        Sandbox::new().with([("package.json", r#"{"type": "module"}"#), ("script.ts", script)]);
    for grant in [only("action(title)"), sandbox.grant(Access::Full)] {
        sandbox.put("sdk.d.ts", types_of(&sandbox, grant));
        let mut tsc = sandbox.program(crate::sandbox::repository().join("node_modules/.bin/tsc"));
        let flags = [
            "--noEmit",
            "--strict",
            "--target",
            "esnext",
            "--module",
            "nodenext",
            "sdk.d.ts",
            "script.ts",
        ];
        let output = tsc.args(flags).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    }
}

#[test]
fn run_code_describes_only_what_the_turn_has() {
    let sandbox = Sandbox::new();
    for language in [Language::JavaScript, Language::Python] {
        let described = |grant: Grant| {
            let turn = Turn::builder(grant.language(language))
                .limits(|it| it.deadline = Some(Duration::from_secs(2)));
            sandbox.host.begin_turn(turn).unwrap().tools().remove(0).description
        };
        let (narrow, wide) = (
            described(only("action(store_*)")),
            described(only("http(*)").workspace(sandbox.path(""))),
        );
        for line in ["\nfs.", "\ndocuments.", "\nfetch(", "\nExample:"] {
            assert!(wide.contains(line) && !narrow.contains(line), "{line}");
        }
        assert!(
            narrow.contains("\nstore.get")
                && !wide.contains("\nstore.get")
                && !wide.contains("\ncode.run")
        );
        assert!(narrow.contains("and 2s a run") && narrow.contains("\ntools.NAME"));
    }
}
