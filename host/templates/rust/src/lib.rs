//! A turnbox plugin. `cargo doc --open` shows what `turnbox_guest` offers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnbox_guest::{Result, workspace};

turnbox_guest::plugin! {
    capabilities: ["read"],
    tools: [
        /// Counts the words in a text file.
        my_plugin_count,
    ],
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Input {
    /// The file, relative to the workspace.
    path: String,
}

#[derive(Serialize, JsonSchema)]
struct Output {
    words: usize,
}

fn my_plugin_count(input: Input) -> Result<Output> {
    let text = workspace::read(&input.path)?;
    Ok(Output { words: text.split_whitespace().count() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_counted() -> Result<()> {
        turnbox_guest::testing::put("a.txt", "one two\nthree");
        let output = my_plugin_count(Input { path: "a.txt".into() })?;
        assert_eq!(output.words, 3);
        Ok(())
    }
}
