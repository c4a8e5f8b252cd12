//! Sending a message, and copying its files to the `inbox` folder of its agent.

use turnbox_core::workspace::{Checkpoints, Files, Writer};
use turnbox_gate::{Access, Approvals, Attempt, Grant, Result, TurnGate, fail, need};
use unicode_normalization::UnicodeNormalization;

use super::settings::moving;
use super::{Agents, Delivery};
use crate::os;
use crate::store::{Outgoing, Sender, stored};

pub(crate) const MAX_ATTACHMENTS: usize = 20;
const MAX_STEM_BYTES: usize = 100;
const MAX_ENDING_BYTES: usize = 16;
/// Names that Windows takes for a device, whatever follows them.
const DEVICES: [&str; 6] = ["con", "prn", "aux", "nul", "com", "lpt"];

#[derive(Clone)]
pub(crate) struct Attachment {
    /// As it was given.
    pub name: String,
    pub content: Vec<u8>,
    /// The permissions of the file that it was read from.
    pub mode: Option<u32>,
}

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
fn put(writer: &mut Writer<'_>, Attachment { name, content, mode }: Attachment) -> Result<String> {
    let (stem, ending) = safe_name(&name);
    let suffixes = std::iter::once(String::new()).chain((2_u32..).map(|copy| format!("-{copy}")));
    let mut names = suffixes.map(|suffix| format!("inbox/{stem}{suffix}{ending}"));
    let path = names.find(|path| !writer.is_taken(path)).unwrap_or_default();
    // No more people may read the copy than could read the file.
    let mode = mode.filter(|mode| mode & 0o044 != 0o044).map(|mode| 0o600 | (mode & 0o044));
    writer.create(&path, content, mode).map(|_| path)
}

impl Agents {
    /// Sends a message from a turn, or with none from the operator.
    pub async fn send(
        &self,
        message: Outgoing,
        files: Vec<Attachment>,
        from: Option<Sender>,
    ) -> Result<Delivery> {
        if files.len() > MAX_ATTACHMENTS {
            fail!(
                BadRequest,
                "A message can have {MAX_ATTACHMENTS} files. Send an archive, or several messages."
            );
        }
        let mut message = self.chats_of(from.as_ref().map(|it| &it.actor)).address(message).await?;
        let mut _held_folder = None;
        if !files.is_empty() {
            _held_folder = self.ledger.hold_folder(&message.agent).await;
            let mut grant = self.current_grant(&message.agent).await?;
            if grant.workspace.is_some() {
                self.check_pin(&message.agent).await?;
            }
            // The operator's files go in whatever the rules, and an agent's under those of both.
            grant.rules =
                from.as_ref().map(|it| it.ceiling.limit(grant.clone()).rules).unwrap_or_default();
            message.inbox_folder = Some(stored(grant.workspace.as_deref()));
            message.attachments = self.put_in_inbox(grant, files).await?;
        }
        let is_correction = message.is_correction;
        let (wake, post) = match message.question {
            Some(_) => self.ledger.answer(message).await?,
            None => self.ledger.send(message, from).await?,
        };
        if is_correction {
            self.update_settings(&wake.agent, |it| it.corrections = it.corrections.wrapping_add(1))
                .await?;
        }
        Ok(Delivery { message_id: Some(post.to_string()), ..self.receipt(wake).await? })
    }

    /// Gives their paths. The host writes them, whatever the agent's own access.
    async fn put_in_inbox(&self, own: Grant, files: Vec<Attachment>) -> Result<Vec<String>> {
        let (agent, mut own) = (own.agent_name().to_owned(), own.access(Access::Approval));
        if self.reload(&agent).await?.moving.is_some() {
            return Err(moving(&agent, "Nothing was sent; attach the files again then"));
        }
        self.enter_worktree(&mut own).await?;
        let memory = self.registry.memory(&agent).filter(|_| own.is_in_memory);
        let workspace = match (&own.workspace, memory) {
            (Some(folder), _) => {
                let opened = self.workspaces.open(folder, self.tenant(), Checkpoints::default())?;
                self.settle_here(&agent).await.map(|()| opened)?
            }
            (None, Some(memory)) => self.workspaces.open_in_memory(memory, self.tenant()),
            (None, None) => fail!(
                BadRequest,
                "`{agent}` is chat-only, and has nowhere to keep a file. Put it in the message, or give the agent a folder."
            ),
        };
        let (mut grant, limits) =
            (Grant::new().agent(agent).access(Access::Approval), &self.workspaces.limits);
        (grant.workspace, grant.is_in_memory) = (own.workspace, own.is_in_memory);
        (grant.tenant, grant.rules) = (self.tenant().clone(), own.rules);
        let workspace = workspace.bind(&mut grant, limits);
        let inbox = Files::new(workspace.into(), false);
        let mut gate = TurnGate::new(grant, os::unique_id(), limits.clone(), Approvals::default())
            .for_operator();
        let review = gate.permit(need::WriteFiles, Attempt::new("inbox", ""))?.review();
        let put_all =
            |writer: &mut Writer<'_>| files.into_iter().map(|file| put(writer, file)).collect();
        Ok(inbox.write(review, put_all).await?.0)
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
