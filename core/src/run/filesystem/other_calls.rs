//! Keeping a guest's open files in step with its other calls, such as the SDK's.

use turnbox_gate::error;

use super::{Fault, Filesystem, OpenFile, Result};
use crate::dispatch::Call;
use crate::workspace::path::{split, under};

impl Filesystem<'_> {
    /// Saves the open files that `call` may look at.
    pub async fn prepare_for(&mut self, call: &Call) -> Result<()> {
        self.save_closed().await.map_err(Fault::into_fatal)?;
        self.check_stays(call)?;
        let (names, sees_any) = (call.names(), may_see_any_file(call));
        let is_seen = |(real, open): &(&String, &OpenFile)| {
            (sees_any && !open.is_unfinished())
                || names.iter().any(|text| has_name(text, split(real).1))
        };
        let seen: Vec<_> =
            self.state().open.iter().filter(is_seen).map(|it| it.0.clone()).collect();
        for real in seen {
            self.save(&real, false).await?;
        }
        let kind = call.kind();
        for open in self.state().open.values_mut() {
            open.is_in_doubt |= kind.is_write || kind.starts_work;
        }
        Ok(())
    }

    /// Closing a file that had been moved or removed would bring it back.
    fn check_stays(&mut self, call: &Call) -> Result<()> {
        let going: Vec<&String> = match call {
            Call::Move { from: path, .. } | Call::Remove { path, .. } => vec![path],
            Call::MoveMany { moves } => moves.0.iter().map(|(from, ..)| from).collect(),
            _ => return Ok(()),
        };
        let is_going = |real: &str| {
            going.iter().any(|path| {
                under(real, path.trim_start_matches("./").trim_end_matches('/')).is_some()
            })
        };
        match self.state().open.iter().find(|(real, open)| open.writers > 0 && is_going(real)) {
            Some((real, _)) => {
                Err(Fault::Refused(error!(Conflict, "{real} is open for writing. Close it first.")))
            }
            None => Ok(()),
        }
    }
}

fn may_see_any_file(call: &Call) -> bool {
    match call {
        Call::List { .. } | Call::Glob { .. } | Call::Search { .. } | Call::Copy { .. } => true,
        Call::Method { method, .. } => ["code.run", "servers.start"].contains(&&**method),
        Call::Run { id, .. } => {
            ["git_", "shell_", "workspace_"].iter().any(|it| id.starts_with(it))
        }
        _ => false,
    }
}

/// Whether `name` stands in `text`, and not as part of a longer one.
fn has_name(text: &str, name: &str) -> bool {
    let continues =
        |next: Option<char>| next.is_some_and(|it| it.is_alphanumeric() || "_-.".contains(it));
    text.match_indices(name).any(|(at, _)| {
        !continues(text[..at].chars().next_back())
            && !continues(text[at + name.len()..].chars().next())
    })
}
