//! Warns of the files that a call or a run has left unable to parse.

use std::time::{Duration, Instant};

use serde::de::IgnoredAny;
use turnbox_core::workspace::{Files, Rewritten, Syntax, without_comments};

use super::Sources;
use crate::os;

const MAX_WARNINGS: usize = 10;
/// No further file is begun after this. It does not count the first, which may wait for a compile.
const TIME_LIMIT: Duration = Duration::from_secs(5);

/// Whether the programs that read this JSON file allow comments and trailing commas.
fn may_have_comments(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    let starts = [".devcontainer", ".eslintrc", "deno.", "devcontainer", "jsconfig", "tsconfig"];
    name.ends_with(".jsonc")
        || path.contains(".vscode/")
        || starts.iter().any(|it| name.starts_with(it))
}

fn json_fault(text: &str, allows_comments: bool) -> Option<String> {
    let problem = serde_json::from_str::<IgnoredAny>(text).err()?;
    if !allows_comments {
        return Some(format!("The JSON is wrong: {problem}."));
    }
    without_comments("It", text).err().map(|error| error.message)
}

impl Sources {
    /// Leaves its warnings with `files`. The writes stand, whatever it finds.
    pub async fn warn_of_syntax(&self, files: &Files) {
        let (mut rewritten, mut warnings, mut started) =
            (files.take_rewritten().into_iter(), 0, None);
        while warnings < MAX_WARNINGS
            && started.is_none_or(|it: Instant| it.elapsed() < TIME_LIMIT)
            && let Some(file) = rewritten.next()
        {
            if let Some(warning) = self.breakage(file, files).await {
                files.warn(&warning);
                warnings += 1;
            }
            started.get_or_insert_with(Instant::now);
        }
        if rewritten.len() > 0 {
            files.warn(&format!("The syntax of {} more files was not checked.", rewritten.len()));
        }
    }

    /// None too where that cannot be told.
    async fn breakage(&self, file: Rewritten, files: &Files) -> Option<String> {
        let (path, syntax, text) = (file.path.clone(), file.syntax, file.text()?);
        let fault = async |text: &str, allows_comments| match syntax {
            Syntax::Json => Some(json_fault(text, allows_comments)),
            _ => self.fault(syntax, text).await.ok(),
        };
        let allows_comments = may_have_comments(&path);
        let mut found = fault(&text, allows_comments).await??;
        if file.is_new() {
            // Macros keep much good C from parsing, and a `.h` may be C++. An empty file is yet to be filled.
            let is_telling = syntax != Syntax::C && !text.trim().is_empty();
            return is_telling.then(|| format!("{path} is new, and does not parse. {found}"));
        }
        let workspace = files.workspace().clone();
        let old = os::unblock(move || Ok(file.old_text(&workspace))).await.ok()??;
        if fault(&old, allows_comments).await?.is_some() {
            // JSON that had comments may go on having them.
            if syntax != Syntax::Json || json_fault(&old, true).is_some() {
                return None;
            }
            found = json_fault(&text, true)?;
        }
        Some(format!("{path} parsed before this change, and no longer does. {found}"))
    }
}
