//! Which hosts take an agent's turns, where they share a database.
//!
//! A path names other files on each machine, and the journal of a workspace is in a state folder. So an
//! agent with a folder stays with the state folder in which it first worked, unless it is given a label.

use turnbox_gate::{Result, fail, hint, shown_name};

use super::Agents;
use crate::store::AgentSettings;

impl Agents {
    /// The label that it is pinned to, by the configuration or by the operator.
    pub fn label_of(&self, agent: &str, settings: &AgentSettings) -> Result<Option<String>> {
        Ok(self.registry.label(agent)?.or_else(|| settings.label.clone()))
    }

    /// Says which hosts the agent's woken turns wait for, if this is not one of them.
    pub async fn elsewhere(&self, agent: &str, settings: &AgentSettings) -> Result<Option<String>> {
        if !self.ledger.is_remote() {
            return Ok(None);
        }
        if let Some(label) = self.label_of(agent, settings)? {
            let is_here = self.ledger.label() == Some(&label);
            return Ok((!is_here).then(|| format!("a host with the label `{label}`")));
        }
        let Some(folder) = &settings.state_folder else { return Ok(None) };
        let is_here = folder == self.ledger.folder_id()?
            || self.current_grant(agent).await?.workspace.is_none();
        Ok((!is_here).then(|| format!("a host of the state folder `{folder}`")))
    }

    /// Refuses a turn in an agent's folder on a host that lacks that.
    pub(super) async fn check_pin(&self, agent: &str, mut settings: AgentSettings) -> Result<()> {
        if !self.ledger.is_remote() {
            return Ok(());
        }
        if settings.state_folder.is_none() && self.label_of(agent, &settings)?.is_none() {
            let own = self.ledger.folder_id()?.to_owned();
            self.ledger.update_settings(agent, |it| _ = it.state_folder.get_or_insert(own)).await?;
            settings = self.reload(agent).await?;
        }
        if let Some(place) = self.elsewhere(agent, &settings).await? {
            fail!(
                Unavailable,
                "`{}` has its files on {place}. Connect there, or send it a message. If they have been moved, {} says where to.",
                shown_name(agent),
                hint!("`turnbox agents set {agent} --label` or `--unpin`", "`Host::pin`")
            );
        }
        Ok(())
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
        self.ledger
            .update_settings(agent, |it| (it.label, it.state_folder) = (label, None))
            .await?;
        self.reload(agent).await.map(drop)
    }
}
