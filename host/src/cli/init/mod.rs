//! `turnbox init`: proposing an agent for a project, and adding it to the configuration.

mod project;

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;
use turnbox_core::store::{create_folder, replace_file, unusable};
use turnbox_gate::{Grant, MAX_NAME_BYTES, Sandbox, check_plain_agent_name, is_plain};

use super::config::Config;
use super::flags::TurnArgs;
use super::setup::{self, Setup};
use super::{Exit, Stop, doctor, terminal};
use crate::os;
use crate::shell::{Dialect, exposure};

#[derive(Args)]
pub struct InitArgs {
    /// The project [default: the current folder]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// What to call its agent [default: the folder's name]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Add it without asking. Otherwise it asks on a terminal, and elsewhere only prints
    #[arg(short, long)]
    yes: bool,
    /// The configuration to add it to [default: $TURNBOX_HOME/config.yaml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print the whole result as one line of JSON
    #[arg(long)]
    json: bool,
}

pub async fn init(args: InitArgs) -> Exit {
    let given = args.workspace.unwrap_or(".".into());
    let root = os::canonical(&given).ok().filter(|root| root.is_dir());
    let root = root.ok_or_else(|| {
        usage!("{} is no folder. Name the project's with --workspace.", given.display())
    })?;
    let folder_name =
        root.file_name().unwrap_or_default().to_string_lossy().replace(|c| !is_plain(c), "-");
    let own_name = format!("{:.MAX_NAME_BYTES$}", folder_name.trim_start_matches(['.', '-']));
    // The agent `default` would hold for every project.
    let is_usable =
        |name: &String| check_plain_agent_name(name).is_ok() && name != turnbox_gate::DEFAULT_AGENT;
    let name = args.agent.or(Some(own_name).filter(is_usable)).unwrap_or("coder".to_owned());
    check_plain_agent_name(&name).map_err(Stop::usage)?;

    let file = args
        .config
        .as_ref()
        .map_or(Ok(setup::folders()?.config()), std::path::absolute)
        .map_err(|cause| usage!("--config: {cause}."))?;
    let setup = Setup::new(&TurnArgs {
        config: args.config.clone().filter(|it| it.exists()),
        ..TurnArgs::default()
    })?;
    if args.config.as_ref().is_none_or(|it| it.exists())
        && setup.config.agents().any(|(other, _)| *other == name)
    {
        return Err(usage!(
            "{} has an agent `{name}` already. Edit it there, or choose another name with --agent.",
            file.display()
        ));
    }
    let host = setup.host()?;
    let native = doctor::try_command(
        &host,
        Grant::new().workspace(&root).sandbox(Sandbox::Native(Default::default())),
    )
    .await;
    host.stop_processes().await;
    let entry = entry(&name, &root, native)?;

    if !args.json {
        terminal::result(&format!(
            "Proposed for {}:\n\nagents:\n{}\n",
            file.display(),
            indented(&entry, "  ")
        ))?;
    }
    let is_attended = io::stdin().is_terminal() && !args.json;
    let is_written = args.yes || (is_attended && terminal::confirm("Add it?"));
    if is_written {
        add(&file, &name, &entry)?;
    }
    let clients = clients(&name, args.config.is_some().then_some(&file));
    let outcome = if is_written {
        "It has been added."
    } else {
        "Nothing was written; `turnbox init --yes` adds it."
    };
    let lines: String =
        clients.iter().map(|(client, line)| format!("\n{client}:\n  {line}\n")).collect();
    let value = json!({ "agent": name, "config": file.to_string_lossy(), "proposal": entry, "written": is_written, "clients": serde_json::Map::from_iter(clients.map(|(client, line)| (client.to_owned(), line.into()))) });
    terminal::either(args.json, &value, &format!("{outcome} Then give it to a client:\n{lines}"))
}

fn indented(text: &str, indent: &str) -> String {
    text.lines().map(|line| format!("{indent}{line}\n")).collect()
}

/// The agent, as YAML. `native` says why that sandbox does not work here, if it does not.
fn entry(name: &str, root: &Path, native: Result<(), String>) -> Exit<String> {
    let path =
        root.to_str().ok_or_else(|| usage!("The project's path is not UTF-8. Rename it."))?;
    let project::Secrets { untracked, tracked, is_whole } = project::secrets(root);
    let list = |key: &str, comment: &str, rules: &BTreeSet<String>| {
        let items: String = rules.iter().map(|rule| format!("    - {}\n", json!(rule))).collect();
        if rules.is_empty() { String::new() } else { format!("  # {comment}\n  {key}:\n{items}") }
    };
    let (sandbox, setting, risk) = match native {
        Ok(()) => (
            Sandbox::Native(Default::default()),
            "  # Commands write only in the workspace, and have no network: fetch dependencies yourself,\n  \
             # or add `native: {network: true, writable: [the package manager's cache]}`.\n  sandbox: native\n".to_owned(),
            "",
        ),
        Err(why) => (
            Sandbox::None,
            format!("  # There is no sandbox. {}\n", why.lines().next().unwrap_or_default()),
            " They run what the agent has written, with your whole authority.",
        ),
    };
    let rules = untracked.iter().filter_map(|rule| rule.parse().ok());
    let exposed = exposure(&rules.fold(Grant::new().sandbox(sandbox), Grant::deny));
    let hidden = exposed.map_or("Hidden from the agent and its commands.".to_owned(), |why| {
        format!("Hidden from the agent's tools and scripts, but {why}.")
    });
    let further = if is_whole {
        ""
    } else {
        "  # The project is too large to look through: add any secret files that are missing.\n"
    };
    Ok([
        format!("{}:\n  workspace: {}\n{setting}{further}", json!(name), json!(path)),
        list("deny", &hidden, &untracked),
        list(
            "ask",
            "git tracks these, and would fail if they were hidden. Commands can read them.",
            &tracked,
        ),
        list("allow", &format!("These run unasked.{risk}"), &project::commands(root)),
        "  # A script asks you for what it would be refused.\n  scripts_ask: true\n".to_owned(),
    ]
    .concat())
}

/// Puts the entry first among the agents, and leaves every other byte as it is.
fn add(file: &Path, name: &str, entry: &str) -> Exit {
    let file = &os::canonical(file).unwrap_or(file.to_owned());
    let old = match std::fs::read_to_string(file) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => String::new(),
        read => read.map_err(|cause| unusable(file, &cause))?,
    };
    let line_ending = if old.contains("\r\n") { "\r\n" } else { "\n" };
    let mut lines: Vec<String> = old.split_inclusive('\n').map(Into::into).collect();
    lines
        .last_mut()
        .filter(|last| !last.ends_with('\n'))
        .into_iter()
        .for_each(|last| *last += line_ending);
    let content = |line: &String| {
        line.trim_start_matches('\u{feff}')
            .split('#')
            .next()
            .unwrap_or_default()
            .trim_end()
            .to_owned()
    };
    let at = lines.iter().position(|line| content(line) == "agents:").unwrap_or_else(|| {
        lines.push(format!("agents:{line_ending}"));
        lines.len() - 1
    });
    let next =
        lines[at + 1..].iter().map(content).find(|line| !line.is_empty()).unwrap_or_default();
    let depth = Some(next.len() - next.trim_start().len()).filter(|&depth| depth > 0).unwrap_or(2);
    lines.insert(at + 1, indented(entry, &" ".repeat(depth)).replace('\n', line_ending));
    let new = lines.concat();
    if !Config::parse(file, &new)
        .is_ok_and(|config| config.agents().any(|(other, _)| other == name))
    {
        return Err(usage!(
            "{} is laid out so that nothing can be added to it safely. Put the proposal in by hand.",
            file.display()
        ));
    }
    if let Some(folder) = file.parent().filter(|folder| !folder.exists()) {
        create_folder(folder)?;
    }
    let permissions = file.metadata().map(|it| it.permissions());
    let written = replace_file(file, new.as_bytes());
    let kept =
        written.and_then(|()| permissions.map_or(Ok(()), |it| std::fs::set_permissions(file, it)));
    Ok(kept.map_err(|cause| unusable(file, &cause))?)
}

/// Each client, and what gives it the agent.
fn clients(name: &str, config: Option<&PathBuf>) -> [(&'static str, String); 5] {
    let mut arguments = vec!["mcp".to_owned(), "--agent".to_owned(), name.to_owned()];
    // A client starts its servers with an environment of its own.
    let home = setup::given_home().or_else(|| std::env::var_os("TURNBOX_HOME").map(Into::into));
    for (flag, path) in [
        ("--home", home.and_then(|it| std::path::absolute(it).ok())),
        ("--config", config.cloned()),
    ] {
        arguments.extend(
            path.into_iter()
                .flat_map(|path| [flag.to_owned(), path.to_string_lossy().into_owned()]),
        );
    }
    let word = |word: &String| {
        if word.chars().all(|c| is_plain(c) || c == '/') {
            word.clone()
        } else {
            Dialect::LOCAL.quoted(word)
        }
    };
    let words = arguments.iter().map(word).collect::<Vec<_>>().join(" ");
    let server = json!({ "turnbox": { "command": "turnbox", "args": arguments } });
    [
        ("Claude Code", format!("claude mcp add turnbox -- turnbox {words}")),
        ("Codex", format!("codex mcp add turnbox -- turnbox {words}")),
        ("Gemini CLI, in .gemini/settings.json", json!({ "mcpServers": server }).to_string()),
        (
            "Claude Desktop and Cursor, in their settings",
            json!({ "mcpServers": server }).to_string(),
        ),
        ("VS Code, in .vscode/mcp.json", json!({ "servers": server }).to_string()),
    ]
}
