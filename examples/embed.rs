//! An embedding: one Action of our own, and a script that uses it with the workspace's files.
//!
//! Run it with `cargo run --example embed`.

use schemars::JsonSchema;
use serde::Deserialize;
use turnbox::{Access, Action, Effect, Grant, Host};

#[derive(Deserialize, JsonSchema)]
struct Text {
    /// The text whose words are to be counted.
    text: String,
}

const SCRIPT: &str = r#"
    import { actions, fs } from "@arg/sdk";
    const pages = await fs.readMany(await fs.glob("*.md"));
    const count = async (text) => (await actions.run("count_words", { text })).output;
    return new Map(pages.map(({ path, content }) => [path, count(content)]));
"#;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let count_words = Action::new("count_words", "Counts words.", |input: Text| async move {
        Ok(input.text.split_whitespace().count())
    });
    let host = Host::builder().action(count_words.effect(Effect::Read)).build()?;
    let turn = host.start_turn(Grant::new().workspace(".").access(Access::Approval)).await?;
    let outcome = turn.run_code(SCRIPT).await;
    turn.end().await;

    println!("{}", outcome.error.map_or(Ok(outcome.value), Err)?);
    Ok(())
}
