//! Real MCP clients, driven by a scripted model. They are large, and change often, so CI leaves them out.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::tools;

pub fn run(shell: &Shell) -> Result<()> {
    cmd!(shell, "cargo build --locked --release --package turnbox").run()?;
    let shell = tools::conda(shell, "clients", &[tools::NODE])?;
    tools::npm(&shell, "tests/clients")?;
    // Its install script only links the binary for this machine.
    cmd!(shell, "npm rebuild --prefix tests/clients @anthropic-ai/claude-code").run()?;
    shell.set_var("TURNBOX", shell.current_dir().join("target/release/turnbox"));
    Ok(cmd!(
        shell,
        "node --test --test-reporter=spec tests/clients/clients.js tests/clients/runners.js"
    )
    .run()?)
}
