//! Goes through a command's syntax tree, following what flows from one part to the next.

use std::ops::ControlFlow;

use tree_sitter::{ParseOptions, ParseState, Parser};
use turnbox_gate::PathUse;

use super::possible::Possible;
use super::syntax::{Part, is_fork_bomb};
use super::words::{self, DOWNLOADED, INPUT, UNKNOWN, Variables};
use super::wrappers::{self, Source};
use super::{Danger, Findings, Place, rules};

const MAX_DEPTH: usize = 100;
const MAX_ASSIGNED: usize = 500;
/// Bounds the work on a command and on every script inside it, roughly in bytes.
const FUEL: usize = 8 << 20;
/// The parser reports its progress every hundred steps.
const FUEL_PER_REPORT: usize = 200;

type Walked<T = String> = Result<T, Danger>;

pub struct Walk<'p> {
    home: &'p str,
    variables: Variables,
    /// The variables that the command has given values which hold here, innermost last.
    assigned: Vec<String>,
    depth: usize,
    fuel: usize,
    findings: Findings,
    /// If it is listing for rules. No value that the command gives a variable is then relied on.
    possible: Option<&'p mut Possible>,
}

impl<'p> Walk<'p> {
    fn new(Place { home, folder }: Place<'p>, possible: Option<&'p mut Possible>) -> Self {
        let mut variables = Variables::default();
        for (name, value) in [("HOME", home), ("PWD", folder), ("SHELL", "sh"), ("IFS", " ")] {
            variables.set(name, value.to_owned());
        }
        let (assigned, findings) = Default::default();
        Self { home, variables, assigned, depth: 0, fuel: FUEL, findings, possible }
    }

    pub fn check(command: &str, place: Place<'p>) -> Walked<Findings> {
        let mut walk = Self::new(place, None);
        walk.script(command, &INPUT.to_string()).map(|_| walk.findings)
    }

    pub fn list(command: &str, place: Place<'p>, possible: &'p mut Possible) {
        let mut walk = Self::new(place, Some(possible));
        if walk.script(command, &INPUT.to_string()).is_err() {
            walk.note_unknown();
        }
    }

    fn note_unknown(&mut self) {
        self.possible.iter_mut().for_each(|possible| possible.note_unknown());
    }

    fn note_command(&mut self, words: &[String]) {
        if let Some(possible) = &mut self.possible {
            possible.note_command(words, &self.variables.get("PWD"));
        }
    }

    fn note_use(&mut self, name: &str) {
        if !self.assigned.iter().any(|own| own == name) {
            self.findings.inherited.insert(name.to_owned());
        }
    }

    fn note_setting(&mut self, name: &str) {
        if self.possible.is_some() {
            self.variables.set(name, UNKNOWN.into());
        }
        if self.assigned.len() < MAX_ASSIGNED && !self.assigned.iter().any(|own| own == name) {
            self.assigned.push(name.to_owned());
        }
    }

    fn spend(&mut self, fuel: usize) -> Walked<()> {
        self.fuel = self.fuel.checked_sub(fuel).ok_or(Danger::Unreadable)?;
        Ok(())
    }

    /// The parser recovers from errors, so one line that it cannot read hides no other.
    fn script(&mut self, source: &str, input: &str) -> Walked {
        if source.starts_with(DOWNLOADED)
            || source.split_whitespace().eq([String::from(DOWNLOADED)])
        {
            return Err(Danger::Download);
        }
        self.spend(source.len())?;
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).map_err(|_| Danger::Unreadable)?;
        let mut progress = |_: &ParseState| {
            self.spend(FUEL_PER_REPORT).map_or(ControlFlow::Break(()), ControlFlow::Continue)
        };
        let options = ParseOptions::new().progress_callback(&mut progress);
        let mut read = |at: usize, _| source.as_bytes().get(at..).unwrap_or_default();
        let tree =
            parser.parse_with_options(&mut read, None, Some(options)).ok_or(Danger::Unreadable)?;
        if tree.root_node().has_error() {
            self.note_unknown();
        }
        self.visit(Part { node: tree.root_node(), source }, input)
    }

    /// Gives what a statement prints, or what a word comes to. Like `input`, that is text with marks
    /// for the parts that cannot be known.
    fn visit(&mut self, part: Part<'_>, input: &str) -> Walked {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Danger::Unreadable);
        }
        let text = part.text();
        let inside = |open: usize| text.get(open..text.len().saturating_sub(1)).unwrap_or_default();
        if self.possible.is_some() && part.may_hide_a_command() {
            self.note_unknown();
        }
        let value = match part.node.kind() {
            "command" => self.call(part.children(), input.to_owned())?,
            "redirected_statement" => self.redirected(part, input.to_owned())?,
            "pipeline" => self.pipeline(part.children(), input.to_owned())?,
            "list" => self.each(part.flattened(), input)?,
            "function_definition" if is_fork_bomb(part) => return Err(Danger::ForkBomb),
            "variable_assignment" => {
                let value = self.each(part.field("value"), input)?;
                // An assignment may hold for one command only, or not be reached. Home stays home.
                if let Some(name) = part
                    .field("name")
                    .map(Part::text)
                    .filter(|name| *name != "HOME" || self.possible.is_some())
                {
                    self.variables.set(name, value);
                    self.note_setting(name);
                }
                String::new()
            }
            "variable_name" => {
                match part.node.parent().map(|parent| parent.kind()) {
                    Some("for_statement" | "unset_command") => self.note_setting(text),
                    _ if part.source[..part.node.start_byte()].ends_with("local ") => {
                        self.note_setting(text)
                    }
                    _ => self.note_use(text),
                }
                String::new()
            }
            "word" => {
                let is_inside = part.source.as_bytes()[..part.node.start_byte()].ends_with(b"\"");
                self.variables.bare(text, !is_inside)
            }
            "number" | "heredoc_content" => text.to_owned(),
            "raw_string" => inside(1).to_owned(),
            "ansi_c_string" => words::decoded(inside(2)),
            "string" => self.quoted(
                part,
                part.node.start_byte() + 1,
                part.node.end_byte().saturating_sub(1),
                input,
            )?,
            "heredoc_body" => {
                self.quoted(part, part.node.start_byte(), part.node.end_byte(), input)?
            }
            "simple_expansion" | "expansion" => {
                self.each(part.children(), input)?;
                self.variables.expand(text)
            }
            // What a subshell does to its folder ends with it.
            "command_substitution" | "process_substitution" | "subshell" => {
                let (folder, outer) = (self.variables.get("PWD"), self.assigned.len());
                let printed = self.each(part.children(), input)?;
                self.assigned.truncate(outer);
                self.variables.set("PWD", folder);
                printed.trim_end_matches('\n').to_owned()
            }
            _ => self.each(part.children(), input)?,
        };
        self.depth -= 1;
        self.spend(value.len() + 1)?;
        Ok(value)
    }

    fn each<'t>(&mut self, parts: impl IntoIterator<Item = Part<'t>>, input: &str) -> Walked {
        parts.into_iter().map(|part| self.visit(part, input)).collect()
    }

    /// Text in which only expansions are special.
    fn quoted(&mut self, part: Part<'_>, mut from: usize, to: usize, input: &str) -> Walked {
        let literal = |from, to| {
            words::unescaped(part.source.get(from..to).unwrap_or_default(), |c| {
                "$`\"\\\n".contains(c)
            })
        };
        let mut value = String::new();
        for inner in part.children().filter(|inner| !inner.node.kind().ends_with("_content")) {
            // The parser may count the spaces before an expansion as its own.
            let start = inner.node.end_byte() - inner.text().trim_start().len();
            value += &(literal(from, start) + &self.visit(inner, input)?);
            from = inner.node.end_byte();
        }
        Ok(value + &literal(from, to))
    }

    fn pipeline<'t>(&mut self, stages: impl Iterator<Item = Part<'t>>, mut flow: String) -> Walked {
        for stage in stages {
            flow = self.visit(stage, &flow)?;
        }
        Ok(flow)
    }

    fn redirected(&mut self, statement: Part<'_>, mut input: String) -> Walked {
        let (body, mut more) = (statement.field("body"), Vec::new());
        let redirects =
            statement.children().filter(|child| child.node.kind().ends_with("_redirect"));
        for redirect in redirects {
            more.extend(self.redirect(redirect, &mut input)?);
        }
        // The parser puts what follows a redirection, on its line, inside it.
        let (stages, rest): (Vec<_>, Vec<_>) =
            more.into_iter().partition(|part| part.node.kind() == "pipeline");
        let printed = match body {
            Some(body) if body.node.kind() == "command" => {
                self.call(body.children().chain(rest), input)?
            }
            _ => self.each(body.into_iter().chain(rest), &input)?,
        };
        let mut redirects = statement.children().filter(|it| it.node.kind() == "file_redirect");
        let is_diverted = redirects.any(Part::diverts_output);
        self.pipeline(stages.into_iter(), if is_diverted { String::new() } else { printed })
    }

    /// Applies a redirection to `input`, and gives the parts of it that are not its own.
    fn redirect<'t>(&mut self, redirect: Part<'t>, input: &mut String) -> Walked<Vec<Part<'t>>> {
        let is_delimiter = |part: &Part<'_>| {
            matches!(part.node.kind(), "file_descriptor" | "heredoc_start" | "heredoc_end")
        };
        let mut parts: Vec<_> = redirect.children().filter(|part| !is_delimiter(part)).collect();
        let own = match redirect.node.kind() {
            "heredoc_redirect" => parts.iter().position(|part| part.node.kind() == "heredoc_body"),
            _ => (!parts.is_empty()).then_some(0),
        };
        let Some(own) = own.map(|index| parts.remove(index)) else { return Ok(parts) };
        let value = self.visit(own, input)?;
        let operator = &redirect.source[redirect.node.start_byte()..own.node.start_byte()];
        if let (Some(possible), "file_redirect") = (&mut self.possible, redirect.node.kind())
            && !(operator.trim_end().ends_with('&') && value.len() == 1)
        {
            let used = if operator.contains('>') { PathUse::Write } else { PathUse::Read };
            possible.note_file(used, &value, &self.variables.get("PWD"));
        }
        if redirect.node.kind() != "file_redirect"
            || own.node.kind() == "process_substitution" && !operator.contains('>')
        {
            *input = value;
        } else if !operator.contains('>') {
            *input = UNKNOWN.into();
        } else if (Place { home: self.home, folder: &self.variables.get("PWD") }).is_disk(&value) {
            return Err(Danger::DiskWrite);
        }
        Ok(parts)
    }

    fn call<'t>(&mut self, parts: impl Iterator<Item = Part<'t>>, mut input: String) -> Walked {
        let (mut words, outer) = (Vec::new(), self.assigned.len());
        for part in parts {
            let kind = part.node.kind();
            if kind.ends_with("_redirect") {
                let rest = self.redirect(part, &mut input)?;
                self.each(rest, &input)?;
                continue;
            }
            let value = self.visit(part, &input)?;
            if kind == "variable_assignment" {
                continue;
            }
            if kind == "process_substitution" || part.text().contains(['"', '\'']) {
                words.push(value);
            } else {
                words.extend(value.split_whitespace().map(Into::into));
            }
        }
        // What stands before a command holds for it alone, but for the shell's own that set variables.
        let lasts = matches!(wrappers::program(&words), "" | "eval" | "read");
        let printed = self.run(words, input)?;
        self.assigned.truncate(if lasts { usize::MAX } else { outer });
        Ok(printed)
    }

    fn run(&mut self, mut words: Vec<String>, piped: String) -> Walked {
        self.note_command(&words);
        while let Some(inner) = wrappers::unwrapped(&words, &piped) {
            self.note_command(&inner);
            let own = &words[..words.len().saturating_sub(inner.len())];
            let assigned = own.iter().filter_map(|word| word.split_once('='));
            assigned.for_each(|(name, _)| self.note_setting(name));
            self.spend(inner.iter().map(|word| word.len() + 24).sum())?;
            words = inner;
        }
        self.spend(piped.len())?;
        let folder = self.variables.get("PWD");
        rules::check(&words, Place { home: self.home, folder: &folder })?;
        let operands = || {
            words
                .iter()
                .skip(1)
                .map(String::as_str)
                .skip_while(|word| word.starts_with('-') && word.len() <= 3)
        };
        let is_download = |word: &String| word.chars().eq([DOWNLOADED]);
        Ok(match (wrappers::shell_source(&words), wrappers::program(&words)) {
            (Some(Source::Text(script)), name) => {
                let printed = self.script(&script, &piped)?;
                if name != "eval" {
                    self.variables.set("PWD", folder);
                }
                printed
            }
            (Some(Source::File(path)), _) if is_download(&path) => return Err(Danger::Download),
            (Some(Source::Input), _) if piped.contains(DOWNLOADED) => return Err(Danger::Download),
            (Some(Source::Input), _) => {
                self.findings.runs_input |= piped.contains(INPUT);
                self.script(&piped, "")?
            }
            _ if words.first().is_some_and(is_download) => return Err(Danger::Download),
            (_, name @ ("cd" | "pushd" | "popd")) => {
                let before = self.variables.get("OLDPWD");
                let goes_back = name == "popd" || words.last().is_some_and(|word| word == "-");
                let to = if goes_back { &before } else { operands().next().unwrap_or(self.home) };
                self.variables.set("OLDPWD", folder.clone());
                let parts = words::resolved(to, &folder);
                self.variables.set(
                    "PWD",
                    parts.map_or(UNKNOWN.into(), |parts| format!("/{}", parts.join("/"))),
                );
                String::new()
            }
            (_, name @ ("printenv" | "read")) => {
                let note = if name == "read" { Self::note_setting } else { Self::note_use };
                operands().for_each(|variable| note(self, variable));
                if piped.contains(DOWNLOADED) { DOWNLOADED.into() } else { UNKNOWN.into() }
            }
            (_, "trap") => self.script(operands().next().unwrap_or_default(), "")?,
            (_, "find") => {
                let is_action =
                    |word: &String| word.starts_with("-exec") || word.starts_with("-ok");
                for action in words.split(is_action).skip(1) {
                    let inner: Vec<_> =
                        action.iter().take_while(|it| *it != ";" && *it != "+").cloned().collect();
                    match wrappers::shell_source(&inner) {
                        _ if self.possible.is_some() => drop(self.run(inner, String::new())?),
                        Some(Source::Text(script)) => drop(self.script(&script, "")?),
                        _ => {}
                    }
                }
                UNKNOWN.into()
            }
            // What a program prints is not relied on either.
            _ if self.possible.is_some() && wrappers::program(&words) != "cat" => UNKNOWN.into(),
            (_, "pwd") => folder,
            (_, "echo") => words::decoded(&operands().collect::<Vec<_>>().join(" ")) + "\n",
            (_, "printf") => {
                words::decoded(&operands().collect::<Vec<_>>().join("\n")).replace("%s", "")
            }
            _ if rules::downloads(&words) || piped.contains(DOWNLOADED) => DOWNLOADED.into(),
            (_, "cat") if self.possible.is_some() && words.len() > 1 => UNKNOWN.into(),
            (_, "cat" | "tee") => piped,
            _ => UNKNOWN.into(),
        })
    }
}
