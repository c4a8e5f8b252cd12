//! A grant as JSON. Each field is named for the method that sets it, and can be left out.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Access, DoneWhen, Grant, Imports, Language, Rule, Sandbox, Stance, Switch};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Fields {
    /// Whether it starts from [`Grant::nothing`].
    from_nothing: bool,
    agent: Option<String>,
    workspace: Option<PathBuf>,
    access: Option<Access>,
    allow: Vec<Rule>,
    ask: Vec<Rule>,
    deny: Vec<Rule>,
    scripts_ask: bool,
    pause_unattended: bool,
    record: bool,
    secrets: Vec<String>,
    without: Vec<Switch>,
    tools: Option<Vec<String>>,
    planning: bool,
    checkpoints: Option<bool>,
    checkpoint_max_bytes: Option<u64>,
    sandbox: Sandbox,
    pass_env: Vec<String>,
    time_zone: Option<String>,
    locale: Option<String>,
    language: Language,
    imports: Imports,
    pause_repeats: Option<bool>,
    outside_writes: bool,
    worktree: bool,
    worktree_setup: Option<String>,
    done_when: Option<DoneWhen>,
}

impl From<Grant> for Fields {
    fn from(grant: Grant) -> Self {
        let [allow, mut ask, mut deny]: [Vec<Rule>; 3] = [Stance::Allow, Stance::Ask, Stance::Deny]
            .map(|stance| grant.rules.listed(stance).into_iter().cloned().collect());
        // A question of the turn that started this one must not come back as an opening.
        deny.extend(ask.extract_if(.., |rule| !grant.rules.is_opening(rule)));
        Self {
            from_nothing: grant.needs_rules,
            agent: grant.agent,
            workspace: grant.workspace,
            access: Some(grant.access)
                .filter(|&it| !grant.only_reads_files || it == Access::ReadOnly),
            allow,
            ask,
            deny,
            scripts_ask: grant.scripts_ask,
            pause_unattended: grant.pauses,
            record: grant.is_recorded,
            secrets: grant.secrets,
            without: grant.switched_off,
            tools: grant.tools,
            planning: grant.is_planning,
            checkpoints: Some(!grant.skips_checkpoints),
            checkpoint_max_bytes: grant.checkpoint_max_bytes,
            sandbox: grant.sandbox,
            pass_env: grant.passed_variables,
            time_zone: grant.time_zone,
            locale: grant.locale,
            language: grant.language,
            imports: grant.imports,
            pause_repeats: Some(!grant.allows_repeats),
            outside_writes: grant.may_write_outside,
            worktree: grant.has_worktree,
            worktree_setup: grant.worktree_setup,
            done_when: grant.done_when,
        }
    }
}

impl From<Fields> for Grant {
    fn from(fields: Fields) -> Self {
        let grant = if fields.from_nothing { Self::nothing() } else { Self::new() };
        let grant = fields.access.into_iter().fold(grant, Self::access);
        let grant = fields.allow.into_iter().fold(grant, Self::allow);
        let grant = fields.ask.into_iter().fold(grant, Self::ask);
        let grant = fields.deny.into_iter().fold(grant, Self::deny);
        Self {
            agent: fields.agent,
            workspace: fields.workspace,
            scripts_ask: fields.scripts_ask,
            pauses: fields.pause_unattended,
            is_recorded: fields.record,
            secrets: fields.secrets,
            switched_off: fields.without,
            tools: fields.tools,
            is_planning: fields.planning,
            skips_checkpoints: fields.checkpoints == Some(false),
            checkpoint_max_bytes: fields.checkpoint_max_bytes,
            sandbox: fields.sandbox,
            passed_variables: fields.pass_env,
            time_zone: fields.time_zone,
            locale: fields.locale,
            language: fields.language,
            imports: fields.imports,
            allows_repeats: fields.pause_repeats == Some(false),
            may_write_outside: fields.outside_writes,
            has_worktree: fields.worktree,
            worktree_setup: fields.worktree_setup,
            done_when: fields.done_when,
            ..grant
        }
    }
}
