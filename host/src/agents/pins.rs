//! Which hosts take an agent's turns, where they share a database.
//!
//! A path names other files on each machine, and the journal of a workspace is in a state folder. So an
//! agent with a folder stays with the state folder in which it first worked, unless it is given a label.

use turnbox_gate::{Result, fail, hint, shown_name};

use super::Agents;
use crate::store::AgentSettings;

/// The hosts that an agent is pinned to.
#[derive(PartialEq, Eq, derive_more::Display)]
pub(crate) enum Pin {
    #[display("a host with the label `{_0}`")]
    Label(String),
    #[display("a host of the state folder `{_0}`")]
    StateFolder(String),
}

impl Agents {
    /// The label that it is pinned to, by the configuration or by the operator.
    pub fn label_of(&self, agent: &str, settings: &AgentSettings) -> Result<Option<String>> {
        Ok(self.registry.label(agent)?.or_else(|| settings.label.clone()))
    }

    pub async fn pin_of(&self, agent: &str, settings: &AgentSettings) -> Result<Option<Pin>> {
        if !self.ledger.is_remote() {
            return Ok(None);
        }
        Ok(match (self.label_of(agent, settings)?, &settings.state_folder) {
            (Some(label), _) => Some(Pin::Label(label)),
            (None, Some(folder)) => {
                self.current_grant(agent).await?.workspace.map(|_| Pin::StateFolder(folder.clone()))
            }
            (None, None) => None,
        })
    }

    /// What a host is, for the agents that are pinned.
    pub fn own_pins(&self) -> Vec<Pin> {
        let folder = self.ledger.is_remote().then(|| self.ledger.folder_id().ok()).flatten();
        let label = self.ledger.label().map(|it| Pin::Label(it.to_owned()));
        label.into_iter().chain(folder.map(|it| Pin::StateFolder(it.to_owned()))).collect()
    }

    /// Says which hosts the agent's woken turns wait for, if this is not one of them.
    pub async fn elsewhere(&self, agent: &str, settings: &AgentSettings) -> Result<Option<Pin>> {
        Ok(self.pin_of(agent, settings).await?.filter(|pin| !self.own_pins().contains(pin)))
    }

    /// Refuses work on an agent's folder by a host that lacks that.
    pub(super) async fn check_pin(&self, agent: &str) -> Result<()> {
        if self.ledger.is_remote()
            && let Some(pin) = self.elsewhere(agent, &self.settings(agent).await?).await?
        {
            fail!(
                Unavailable,
                "`{}` has its files on {pin}. Do this there; a message with no file can be sent from anywhere. If they have been moved, {} says where to.",
                shown_name(agent),
                hint!("`turnbox agents set {agent} --label` or `--unpin`", "`Host::pin`")
            );
        }
        Ok(())
    }

    /// The same, for work that pins an agent here if it is pinned nowhere. Its folder has been opened.
    pub async fn settle_here(&self, agent: &str) -> Result<()> {
        if !self.ledger.is_remote() {
            return Ok(());
        }
        let settings = self.settings(agent).await?;
        if settings.state_folder.is_none() && self.label_of(agent, &settings)?.is_none() {
            let own = self.ledger.folder_id()?.to_owned();
            self.update_settings(agent, |it| _ = it.state_folder.get_or_insert(own)).await?;
        }
        self.check_pin(agent).await
    }

    pub async fn pin(&self, agent: &str, label: Option<String>) -> Result<()> {
        if !self.ledger.is_remote() {
            fail!(
                BadRequest,
                "Only hosts that share a database have labels. Set `store.postgres` first."
            );
        }
        if let Some(configured) = self.registry.label(agent)? {
            fail!(
                Conflict,
                "The configuration gives `{agent}` the label `{configured}`. Change it there."
            );
        }
        label.iter().try_for_each(|label| super::check_text("label", label, 200))?;
        self.update_settings(agent, |it| (it.label, it.state_folder) = (label, None)).await
    }
}
