//! Builds the console's page into `host/console`, which is committed so that turnbox builds without Node.

use std::fmt::Write;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::test;

const COMMITTED: &str = "host/console";
const BUNDLED: [&str; 3] = ["diff", "preact", "prismjs"];

/// Gives each file by its name.
fn files(shell: &Shell) -> Result<[(&'static str, String); 4]> {
    let shell = test::equipped(shell)?;
    let bundle = |source: &str| {
        cmd!(
            shell,
            "npx --no -- esbuild console/src/{source} --bundle --minify --legal-comments=none"
        )
        .quiet()
        .read()
    };
    let mut notices = "# Third-party notices\n\n`console.js` contains the code below. `cargo xtask console` writes this file.\n".to_owned();
    for name in BUNDLED {
        let licence = shell.read_file(format!("node_modules/{name}/LICENSE"))?;
        write!(notices, "\n## {name}\n\n````text\n{}\n````\n", licence.trim())?;
    }
    Ok([
        ("index.html", shell.read_file("console/src/index.html")?),
        ("console.js", bundle("main.tsx")?),
        ("console.css", bundle("style.css")?),
        ("NOTICES.md", notices),
    ])
}

pub fn build(shell: &Shell) -> Result<()> {
    files(shell)?
        .into_iter()
        .try_for_each(|(name, text)| Ok(shell.write_file(format!("{COMMITTED}/{name}"), text)?))
}

pub fn check(shell: &Shell) -> Result<()> {
    for (name, text) in files(shell)? {
        let is_current = shell.read_file(format!("{COMMITTED}/{name}"))? == text;
        ensure!(
            is_current,
            "{COMMITTED}/{name} differs from its source; run `cargo xtask console`"
        );
    }
    Ok(())
}
