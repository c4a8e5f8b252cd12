//! What rules add to a decision.

use anyhow::{Result, ensure};
use turnbox::{Access, Grant, Host};

use crate::measure::Target::Within;
use crate::measure::{Table, in_turns, runtime, typical};

/// Two hundred of each kind, half of which deny.
fn with_rules(mut grant: Grant) -> Result<Grant> {
    for number in 0..200 {
        for rule in [
            format!("read(**/keys{number}/*.pem)"),
            format!("write(src/generated{number}/**)"),
            format!("command(tool{number} run *)"),
            format!("http(GET api{number}.example/v1/*)"),
            format!("action(server{number}__*)"),
        ] {
            let add = if number % 2 == 0 { Grant::deny } else { Grant::allow };
            grant = add(grant, rule.parse()?);
        }
    }
    Ok(grant)
}

pub fn decide(table: &mut Table) -> Result<()> {
    let (root, runtime) = (tempfile::tempdir()?, runtime()?);
    std::fs::create_dir_all(root.path().join("ws/src"))?;
    std::fs::write(root.path().join("ws/src/main.rs"), "")?;
    let host = Host::builder().home(root.path().join("home")).build()?;
    let grant = Grant::new().workspace(root.path().join("ws")).access(Access::Approval);
    let (ruled, plain) = (host.begin_turn(with_rules(grant.clone())?)?, host.begin_turn(grant)?);
    let script = r#"import { fs } from "@arg/sdk";
        let found = 0;
        for (let count = 0; count < 100; count++) found += await fs.exists("src/main.rs");
        return found;"#;
    let reading = |turn: &turnbox::Turn| {
        typical(200, |_| {
            ensure!(runtime.block_on(turn.run_code(script)).value == 100);
            Ok(())
        })
    };
    let [ours, theirs] = in_turns([&mut || reading(&ruled), &mut || reading(&plain)])?;
    table.compare(
        "100 calls of `fs.exists`, with 1,000 rules",
        ours,
        "with none",
        theirs,
        Within(2.0),
    );

    // With nobody to ask it is refused, so the decision is all that happens.
    let refusing = |turn: &turnbox::Turn| {
        typical(2000, |number| {
            let input =
                serde_json::json!({ "command": format!("cargo test --lib case_{number} | tail") });
            let refusal = runtime.block_on(turn.call("shell_exec", input)).err();
            ensure!(refusal.is_some_and(|it| it.message.contains("nobody to ask")));
            Ok(())
        })
    };
    let [ours, theirs] = in_turns([&mut || refusing(&ruled), &mut || refusing(&plain)])?;
    table.compare("Deciding on a command, likewise", ours, "with none", theirs, Within(2.0));
    Ok(())
}
