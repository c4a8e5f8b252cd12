//! What a turn is allowed.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::grant_json::Fields;
use crate::{DoneWhen, Rule, Rules, Sandbox, Stance, Tenant};

/// How much a turn may do without asking.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    derive_more::Display,
)]
#[display(rename_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Access {
    /// Reads the workspace, and changes nothing.
    #[default]
    ReadOnly,
    /// Also writes inside the workspace. Anything with a wider effect needs a [`Rule`], or a
    /// person's approval, which a script asks for only under [`Grant::scripts_ask`].
    Approval,
    /// Does everything that its switches leave on.
    Full,
}

/// A kind of work that can be turned off whatever the access. Each is on until it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Switch {
    /// Every way to run a command. Scripts still run.
    Code,
    /// Long-running servers.
    Servers,
    /// Searching and fetching the web.
    Web,
}

/// What a script may import.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Imports {
    /// Only `@arg/sdk`; in Python, `arg_sdk`, the standard library and the bundled packages.
    #[default]
    Sdk,
    /// Also the workspace's own modules, packages in its `node_modules` that need nothing of Node's,
    /// and packages of pure Python in its `.venv`.
    Workspace,
}

/// What a script is written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Language {
    /// JavaScript or TypeScript.
    #[default]
    #[serde(rename = "javascript", alias = "js", alias = "typescript", alias = "ts")]
    JavaScript,
    /// Python 3.13.
    #[serde(alias = "py")]
    Python,
}

impl Language {
    /// The one that a file's name stands for.
    pub fn of_file(path: &str) -> Option<Self> {
        match &*path.rsplit_once('.')?.1.to_ascii_lowercase() {
            "py" => Some(Self::Python),
            "js" | "mjs" | "cjs" | "ts" | "mts" | "cts" => Some(Self::JavaScript),
            _ => None,
        }
    }
}

/// The authority of a turn. Start from [`Grant::new`] for an agent of your own, and from [`Grant::nothing`] for a customer's.
///
/// ```
/// use turnbox_gate::{Access, Grant, Switch};
///
/// let grant = Grant::new().agent("coder").workspace("./repo").access(Access::Full).without(Switch::Web);
/// ```
///
/// In JSON each field is named for the method that sets it, and can be left out. `"from_nothing": true` starts
/// from [`Grant::nothing`]. A field that is unknown is an error.
///
/// ```
/// let json = r#"{ "from_nothing": true, "allow": ["action(orders_*)"], "language": "python" }"#;
/// let grant: turnbox_gate::Grant = serde_json::from_str(json)?;
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Fields", into = "Fields")]
#[must_use]
pub struct Grant {
    /// That of the host which began its turn.
    #[doc(hidden)]
    pub tenant: Tenant,
    #[doc(hidden)]
    pub agent: Option<String>,
    #[doc(hidden)]
    pub workspace: Option<PathBuf>,
    /// Whether its turn has a workspace in memory, in place of a folder.
    #[doc(hidden)]
    pub is_in_memory: bool,
    /// Which that is, once the turn has begun.
    #[doc(hidden)]
    pub memory_id: Option<String>,
    pub(crate) access: Access,
    pub(crate) switched_off: Vec<Switch>,
    #[doc(hidden)]
    pub rules: Arc<Rules>,
    /// Whether it has only the Actions, requests and commands that a rule allows or asks about.
    #[doc(hidden)]
    pub needs_rules: bool,
    /// Whether its access is for rules alone, and gives no other write to a file.
    pub(crate) only_reads_files: bool,
    #[doc(hidden)]
    pub scripts_ask: bool,
    #[doc(hidden)]
    pub pauses: bool,
    #[doc(hidden)]
    pub is_recorded: bool,
    #[doc(hidden)]
    pub secrets: Vec<String>,
    #[doc(hidden)]
    pub tools: Option<Vec<String>>,
    #[doc(hidden)]
    pub is_planning: bool,
    #[doc(hidden)]
    pub skips_checkpoints: bool,
    #[doc(hidden)]
    pub checkpoint_max_bytes: Option<u64>,
    #[doc(hidden)]
    pub sandbox: Sandbox,
    #[doc(hidden)]
    pub passed_variables: Vec<String>,
    #[doc(hidden)]
    pub time_zone: Option<String>,
    #[doc(hidden)]
    pub locale: Option<String>,
    #[doc(hidden)]
    pub imports: Imports,
    #[doc(hidden)]
    pub language: Language,
    #[doc(hidden)]
    pub allows_repeats: bool,
    #[doc(hidden)]
    pub may_write_outside: bool,
    #[doc(hidden)]
    pub has_worktree: bool,
    #[doc(hidden)]
    pub worktree_setup: Option<String>,
    #[doc(hidden)]
    pub done_when: Option<DoneWhen>,
    /// Whether its access, and its folder, are the agent's own, and so give way to what the operator sets.
    #[doc(hidden)]
    pub follows_access: bool,
    #[doc(hidden)]
    pub follows_folder: bool,
    /// Whether its folder was named for this turn alone, so that a move of the agent's is nothing to it.
    #[doc(hidden)]
    pub has_own_folder: bool,
    /// Whether it ends with its first call, so that a command cannot go on as a job.
    #[doc(hidden)]
    pub is_for_one_call: bool,
    /// Whether it would have more access but for the operator.
    pub(crate) was_lowered: bool,
}

impl Grant {
    /// Read-only, with no workspace. The turn can still search and read the web, call every reading
    /// Action and plugin, keep notes and a `store`, read and post in its chats, and set reminders.
    pub fn new() -> Self {
        Self::default()
    }

    /// A grant of nothing at all: scripts can compute, and that is all.
    ///
    /// Whatever its access, the turn has only the tools, Actions, requests and commands that a rule
    /// [allows](Self::allow) or [asks about](Self::ask), and is told of no others. A [workspace](Self::workspace)
    /// gives it files to read. It can change those that a `write` rule names, or with [`Access::Approval`] all.
    ///
    /// ```
    /// let grant = turnbox_gate::Grant::nothing().allow("action(orders_*)".parse()?).ask("action(refund)".parse()?);
    /// # Ok::<(), turnbox_gate::Error>(())
    /// ```
    pub fn nothing() -> Self {
        Self { access: Access::Approval, needs_rules: true, only_reads_files: true, ..Self::new() }
    }

    /// Names the agent whose turn it is: any text of 1 to 1,024 bytes, but `host` and `operator`.
    pub fn agent(mut self, name: impl Into<String>) -> Self {
        self.agent = Some(name.into());
        self
    }

    /// Gives the turn a folder. Without one it is chat-only.
    pub fn workspace(mut self, folder: impl Into<PathBuf>) -> Self {
        self.workspace = Some(folder.into());
        self
    }

    /// Sets how much the turn may do without asking.
    pub fn access(mut self, access: Access) -> Self {
        (self.access, self.only_reads_files) = (access, false);
        self
    }

    /// Allows what `rule` matches with nobody asked, to guests too, and opens protected files. It never lifts
    /// read-only, a switch, a safety guard or [`Self::tools`].
    pub fn allow(self, rule: Rule) -> Self {
        self.with_rule(Stance::Allow, rule)
    }

    /// Has a person asked about what `rule` matches, whatever the access and whatever is allowed.
    pub fn ask(self, rule: Rule) -> Self {
        self.with_rule(Stance::Ask, rule)
    }

    /// Refuses what `rule` matches, whatever else the grant says.
    pub fn deny(self, rule: Rule) -> Self {
        self.with_rule(Stance::Deny, rule)
    }

    fn with_rule(mut self, stance: Stance, rule: Rule) -> Self {
        Arc::make_mut(&mut self.rules).add(stance, rule);
        self
    }

    /// Under [`Access::Approval`], has a person asked about what a guest would otherwise be refused.
    /// The guest waits inside its call, with its clock stopped.
    pub fn scripts_ask(mut self, may_ask: bool) -> Self {
        self.scripts_ask = may_ask;
        self
    }

    /// Has a question that nobody can answer kept for later. Its run or call ends with
    /// [`ApprovalPending`](crate::ErrorCode::ApprovalPending), and is not refused.
    pub fn pause_unattended(mut self, pauses: bool) -> Self {
        self.pauses = pauses;
        self
    }

    /// Keeps every answer that a script is given, so that its run can be replayed.
    pub fn record(mut self, is_recorded: bool) -> Self {
        self.is_recorded = is_recorded;
        self
    }

    /// Lets `fetch` send these of the host's secrets, which the turn never sees.
    pub fn secrets(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.secrets.extend(names.into_iter().map(Into::into));
        self
    }

    /// Whether a guest's call could lead to a question.
    #[doc(hidden)]
    pub fn may_ask_for_guests(&self) -> bool {
        self.scripts_ask || !self.rules.listed(Stance::Ask).is_empty()
    }

    /// Turns a switch off.
    pub fn without(mut self, switch: Switch) -> Self {
        self.switched_off.retain(|other| *other != switch);
        self.switched_off.push(switch);
        self
    }

    /// Makes the turn a restricted subagent: it has only these tools, and no SDK.
    pub fn tools(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.tools = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Makes it a planning turn, which is read-only whatever its access.
    pub fn planning(mut self, is_planning: bool) -> Self {
        self.is_planning = is_planning;
        self
    }

    /// Sets whether the workspace is snapshotted before the turn first changes it, as it is by
    /// default. Snapshots need `git` on the `PATH`.
    pub fn checkpoints(mut self, are_on: bool) -> Self {
        self.skips_checkpoints = !are_on;
        self
    }

    /// Leaves the largest files out of a snapshot whose new content comes to more than this: 200 MiB by default.
    pub fn checkpoint_max_bytes(mut self, bytes: u64) -> Self {
        self.checkpoint_max_bytes = Some(bytes);
        self
    }

    /// Sets where commands run. By default that is here, with the user's whole authority.
    pub fn sandbox(mut self, sandbox: Sandbox) -> Self {
        self.sandbox = sandbox;
        self
    }

    /// Gives commands these variables of the host's, though they are named like secrets or the
    /// commands run elsewhere.
    pub fn pass_env(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.passed_variables.extend(names.into_iter().map(Into::into));
        self
    }

    /// Sets the time zone of scripts and commands, by its IANA name. By default it is the host's.
    pub fn time_zone(mut self, name: impl Into<String>) -> Self {
        self.time_zone = Some(name.into());
        self
    }

    /// Sets the locale in which scripts format and sort, by a tag such as `de-CH`. By default it is `en-US`.
    pub fn locale(mut self, tag: impl Into<String>) -> Self {
        self.locale = Some(tag.into());
        self
    }

    /// Sets the language of a script that names none. By default it is JavaScript.
    pub fn language(mut self, language: Language) -> Self {
        self.language = language;
        self
    }

    /// Sets what scripts may import.
    pub fn imports(mut self, imports: Imports) -> Self {
        self.imports = imports;
        self
    }

    /// Sets whether the same command is refused once it has drawn its
    /// [warnings](crate::Limits::command_repeats), as it is by default.
    pub fn pause_repeats(mut self, pauses: bool) -> Self {
        self.allows_repeats = !pauses;
        self
    }

    /// Lets a direct write or edit name an absolute path outside the workspace. Each one needs
    /// approval, even with full access.
    pub fn outside_writes(mut self, may_write_outside: bool) -> Self {
        self.may_write_outside = may_write_outside;
        self
    }

    /// Has the agent work in a git worktree of its own, made from the repository that its workspace is in.
    pub fn worktree(mut self, has_worktree: bool) -> Self {
        self.has_worktree = has_worktree;
        self
    }

    /// Sets the command that prepares a new worktree. It runs unasked, in the turn's sandbox, before the first call there.
    pub fn worktree_setup(mut self, command: impl Into<String>) -> Self {
        self.worktree_setup = Some(command.into());
        self
    }

    /// Sets what must be so before the turn may `finish`, or `integrate` its worktree.
    pub fn done_when(mut self, conditions: DoneWhen) -> Self {
        self.done_when = Some(conditions);
        self
    }

    #[doc(hidden)]
    pub fn following(self, follows_access: bool, follows_folder: bool) -> Self {
        Self { follows_access, follows_folder, ..self }
    }

    /// Under the access that the operator has set for its agent, if any.
    #[doc(hidden)]
    pub fn under(mut self, set: Option<Access>) -> Self {
        if let Some(set) = set.filter(|&set| set < self.access || self.follows_access) {
            (self.was_lowered, self.access) = (set < self.access, set);
        }
        self
    }

    /// The folder that [`Self::workspace`] gave it.
    pub fn folder(&self) -> Option<&std::path::Path> {
        self.workspace.as_deref()
    }

    #[doc(hidden)]
    pub fn has_files(&self) -> bool {
        self.workspace.is_some() || self.is_in_memory
    }

    /// Its access.
    pub fn level(&self) -> Access {
        self.access
    }

    /// Whether its access is read-only, or it is for a planning turn.
    pub fn is_read_only(&self) -> bool {
        self.is_planning || self.access == Access::ReadOnly
    }

    #[doc(hidden)]
    pub fn agent_name(&self) -> &str {
        self.agent.as_deref().unwrap_or(crate::DEFAULT_AGENT)
    }

    #[doc(hidden)]
    pub fn agent_key(&self) -> std::borrow::Cow<'_, str> {
        self.tenant.key_of(self.agent_name())
    }
}
