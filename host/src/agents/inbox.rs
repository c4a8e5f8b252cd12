//! The files that come with a message, which are copied to the `inbox` folder of its agent.

use std::sync::Arc;
use std::time::Duration;

use unicode_normalization::UnicodeNormalization;

use super::{Agents, Conduct, Delivery, Draft, blocking};
use crate::error::{Result, fail};
use crate::gate::{Access, Asker, Attempt, Authority, Gate, Grant, Route};
use crate::store::Approvals;
use crate::workspace::{Checkpoints, Content, Files, Precondition, Staging, Workspace, Writer};

pub(crate) const MAX_ATTACHMENTS: usize = 20;
const MAX_STEM_BYTES: usize = 100;
const MAX_ENDING_BYTES: usize = 16;
/// Names that Windows takes for a device, whatever follows them.
const DEVICES: [&str; 6] = ["con", "prn", "aux", "nul", "com", "lpt"];

/// A file's name as it was given, and its content.
pub(crate) type Attachment = (String, Vec<u8>);

/// A name that is safe on any system and in any shell: its stem, and its ending with the dot.
fn safe_name(given: &str) -> (String, String) {
    let last = given.rsplit(['/', '\\']).next().unwrap_or_default().nfc();
    let name: String =
        last.map(|c| if c.is_alphanumeric() || "._-".contains(c) { c } else { '_' }).collect();
    let name = name.trim_matches(['.', '-']);
    let (stem, ending) = name.split_at(
        name.rfind('.').filter(|at| name.len() - at <= MAX_ENDING_BYTES).unwrap_or(name.len()),
    );
    let stem = stem[..stem.floor_char_boundary(MAX_STEM_BYTES)].trim_end_matches('.');
    let first =
        stem.split('.').next().unwrap_or_default().trim_end_matches(|c: char| c.is_ascii_digit());
    let needs_more = stem.is_empty() || DEVICES.contains(&&*first.to_lowercase());
    (
        format!("{}{stem}", if needs_more { "file-" } else { "" }).trim_end_matches('-').to_owned(),
        ending.to_owned(),
    )
}

/// Nothing that is there is replaced.
fn put(writer: &mut Writer<'_>, (given, bytes): Attachment) -> Result<String> {
    let (stem, ending) = safe_name(&given);
    let mut names = (1_u32..).map(|copy| {
        if copy == 1 {
            format!("inbox/{stem}{ending}")
        } else {
            format!("inbox/{stem}-{copy}{ending}")
        }
    });
    let path = names.find(|path| !writer.is_taken(path)).unwrap_or_default();
    writer.write(&path, Content::Bytes(bytes), &Precondition::Absent).map(|_| path)
}

impl Agents {
    /// Sends a message from a turn, or with none from the operator.
    pub async fn send_with(
        self: &Arc<Self>,
        draft: Draft,
        files: Vec<Attachment>,
        from: Option<Arc<Conduct>>,
    ) -> Result<Delivery> {
        if files.len() > MAX_ATTACHMENTS {
            fail!(
                BadRequest,
                "A message can have {MAX_ATTACHMENTS} files. Send an archive, or several messages."
            );
        }
        let (has_files, sender) = (!files.is_empty(), from.clone());
        let (mut draft, inbox) = blocking(self, move |agents| {
            let draft =
                agents.chats_of(sender.as_ref().map(|sender| sender.agent())).address(draft)?;
            let inbox = has_files.then(|| agents.open_inbox(&draft.agent)).transpose()?;
            Ok((draft, inbox))
        })
        .await?;
        if let Some((workspace, authority, _at_work)) = &inbox {
            let attempt = Attempt { route: Route::Direct, name: "inbox".into(), target: "" };
            let (permit, inbox) = (
                Gate::direct(authority.clone(), None).admit(attempt)?,
                Files::new(workspace.clone(), Staging::Off),
            );
            (draft.attachments, _) = inbox
                .write(permit, |writer| files.into_iter().map(|file| put(writer, file)).collect())
                .await?;
        }
        blocking(self, move |agents| agents.send(draft, from.as_deref(), inbox.is_some())).await
    }

    /// The agent's workspace, leave to write in it whatever its access, and what keeps it from moving.
    fn open_inbox(
        &self,
        agent: &str,
    ) -> Result<(Arc<Workspace>, Arc<Authority>, Option<std::fs::File>)> {
        let (mut grant, at_work) =
            (self.current_grant(agent)?.access(Access::Approval), self.store.at_work(agent));
        if self.look(agent)?.moving.is_some() {
            return Err(super::standing::moving(
                agent,
                "Nothing was sent; attach the files again then",
            ));
        }
        self.enter_worktree(&mut grant)?;
        let Some(folder) = grant.workspace else {
            fail!(
                BadRequest,
                "`{agent}` is chat-only, and has nowhere to keep a file. Put it in the message, or give the agent a folder."
            );
        };
        let workspace = Workspace::open(
            &folder,
            Checkpoints::new(false, 0),
            self.shells.own_files(),
            self.store.clone(),
            self.limits.clone(),
        )?;
        let nobody = Asker {
            approver: None,
            remembered: Box::new(Approvals::new(&self.folders.approvals())),
            patience: Duration::ZERO,
        };
        let grant = Grant::new().agent(agent).workspace(folder).access(Access::Approval);
        Ok((Arc::new(workspace), Arc::new(Authority::new(grant, Arc::new(nobody))), at_work))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn name(given: &str) -> String {
        <[String; 2]>::from(safe_name(given)).concat()
    }

    #[test]
    fn a_name_keeps_what_is_harmless() {
        let given = [
            "Re\u{301}sumé 2.PDF",
            "../../.bashrc",
            r"C:\x\a.tar.gz",
            "-rf",
            "NUL.txt",
            "..",
            "$(id)\u{202e}.sh",
            ".git",
        ];
        assert_eq!(
            given.map(name),
            [
                "Résumé_2.PDF",
                "bashrc",
                "a.tar.gz",
                "rf",
                "file-NUL.txt",
                "file",
                "__id__.sh",
                "git"
            ]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_name_becomes_one_plain_part(given in "[./\\\\ a語\0~-]{0,200}") {
            let name = name(&given);
            prop_assert!((1..128).contains(&name.len()) && !name.starts_with(['.', '-']) && !name.ends_with('.'), "{}", name);
            prop_assert!(!name.contains(['/', '\\', ' ', '\0', '~']));
        }
    }
}
