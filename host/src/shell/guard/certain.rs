//! Just what a command runs, for a rule that allows it. The parser and a shell disagree in corners, so
//! this takes only a small part of the language, and checks every byte of that.

use tree_sitter::Parser;
use turnbox_gate::{SimpleCommand, UNKNOWN};

use super::syntax::Part;
use super::wrappers::{self, Source};

const MAX_DEPTH: usize = 64;
const MAX_BYTES: usize = 32 << 10;

/// The shell's own commands that evaluate an argument, or change what a later name means.
const EVALUATING: &str = "alias bind compgen complete declare enable export fc getopts hash jobs let local \
    mapfile read readarray readonly set shopt trap typeset unset wait xargs";

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Certain {
    pub commands: Vec<SimpleCommand>,
    /// The files that it redirects to, as it spells them.
    pub written: Vec<String>,
}

/// None unless all of it is understood.
pub(crate) fn understand(source: &str) -> Option<Certain> {
    let is_odd = |c: char| (c.is_control() || c.is_whitespace()) && !matches!(c, ' ' | '\t' | '\n');
    if source.len() > MAX_BYTES || source.contains(is_odd) {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let tree = parser.parse(source, None).filter(|tree| !tree.root_node().has_error())?;
    let (root, mut certain) = (Part { node: tree.root_node(), source }, Certain::default());
    let around = [&source[..root.node.start_byte()], &source[root.node.end_byte()..]];
    require(around.iter().all(|text| text.trim_ascii().is_empty()))?;
    certain.statement(root, 0)?;
    // After a `cd`, a relative path is no longer the one that a rule means.
    let programs = || certain.commands.iter().map(|it| &*it.words[it.decisive.start]);
    let moves = programs().any(|name| matches!(name, "cd" | "pushd" | "popd"));
    let has_paths = !certain.written.is_empty() || programs().any(|name| name.contains('/'));
    (!(moves && has_paths)).then_some(certain)
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

/// Each of a node's parts, its punctuation too, with the text before it. None if text follows the last.
fn spaced(part: Part<'_>) -> Option<Vec<(&str, Part<'_>)>> {
    let (mut end, mut parts) = (part.node.start_byte(), Vec::new());
    for node in part.node.children(&mut part.node.walk()) {
        parts.push((part.source.get(end..node.start_byte())?, Part { node, ..part }));
        end = node.end_byte();
    }
    part.source.get(end..part.node.end_byte())?.trim_ascii().is_empty().then_some(parts)
}

/// Whether it is only space within one line, which may be continued.
fn is_inline(gap: &str) -> bool {
    gap.replace(" \\\n", " ").bytes().all(|byte| matches!(byte, b' ' | b'\t'))
}

impl Certain {
    fn statement(&mut self, part: Part<'_>, depth: usize) -> Option<()> {
        require(depth < MAX_DEPTH && !part.text().trim_start_matches('$').starts_with("(("))?;
        match part.node.kind() {
            "command" => self.command(part, depth),
            "comment" => require(
                part.source[..part.node.start_byte()]
                    .chars()
                    .next_back()
                    .is_none_or(char::is_whitespace),
            ),
            "redirected_statement" => {
                let parts = spaced(part)?;
                let ((_, body), redirects) = parts.split_first()?;
                self.statement(*body, depth + 1)?;
                redirects
                    .iter()
                    .try_for_each(|&(gap, redirect)| self.redirect(gap, redirect, depth))
            }
            "program" | "list" | "pipeline" | "subshell" | "command_substitution" => {
                let mut follows_statement = false;
                for (gap, inner) in spaced(part)? {
                    let (gap, is_statement) = (gap.replace(" \\\n", " "), inner.node.is_named());
                    let is_apart =
                        !follows_statement || gap.contains('\n') || inner.node.kind() == "comment";
                    require(gap.trim_ascii().is_empty() && (is_apart || !is_statement))?;
                    match is_statement {
                        true => self.statement(inner, depth + 1)?,
                        false => require(
                            [";", "&", "&&", "||", "|", "(", ")", "$("].contains(&inner.text()),
                        )?,
                    }
                    follows_statement = is_statement;
                }
                Some(())
            }
            _ => None,
        }
    }

    fn command(&mut self, part: Part<'_>, depth: usize) -> Option<()> {
        let (mut words, mut variables) = (Vec::new(), 0);
        for (index, (gap, inner)) in spaced(part)?.into_iter().enumerate() {
            require(is_inline(gap) && (index == 0 || !gap.is_empty()))?;
            match inner.node.kind() {
                "herestring_redirect" if !words.is_empty() => self.redirect(gap, inner, depth)?,
                "variable_assignment" if words.len() == variables => {
                    let (name, value) = (inner.field("name")?.text(), inner.field("value"));
                    require(
                        is_name(name)
                            && inner.text() == format!("{name}={}", value.map_or("", Part::text)),
                    )?;
                    let value =
                        value.map_or(Some(String::new()), |value| self.word(value, depth))?;
                    words.push(format!("{name}={value}"));
                    variables += 1;
                }
                _ => words.push(self.word(inner, depth)?),
            }
        }
        let own = &words[variables..];
        require(!own.first()?.is_empty() && !own[0].contains([UNKNOWN, '=']))?;
        let decisive = variables..variables + decisive_count(own)?;
        self.commands.push(SimpleCommand { words, decisive });
        Some(())
    }

    fn redirect(&mut self, gap: &str, part: Part<'_>, depth: usize) -> Option<()> {
        let mut parts = spaced(part).filter(|_| is_inline(gap))?;
        if part.node.kind() == "heredoc_redirect" {
            return require(parts.len() <= 4 && is_plain_here_document(part));
        }
        if parts.first()?.1.node.kind() == "file_descriptor" {
            require(!gap.is_empty() && matches!(parts.remove(0).1.text(), "1" | "2"))?;
        }
        let [("", operator), (gap, target)] = parts[..] else { return None };
        let target = self.word(target, depth).filter(|_| is_inline(gap))?;
        match (operator.text(), &*target) {
            ("<<<", _) | (">&", "1" | "2") | (">" | ">>" | "&>" | "<", "/dev/null") => {}
            // The shell itself opens a socket for `/dev/tcp`.
            _ if target.contains(UNKNOWN) || target.starts_with('/') && target.contains("dev") => {
                return None;
            }
            ("<", _) => require(!target.starts_with('/') && !target.contains(".."))?,
            (">" | ">>" | "&>", _) => self.written.push(target),
            _ => return None,
        }
        Some(())
    }

    fn word(&mut self, part: Part<'_>, depth: usize) -> Option<String> {
        let (text, after) = (part.text(), &part.source[part.node.end_byte()..]);
        match part.node.kind() {
            "word" | "number" if part.node.child_count() == 0 => bare(text),
            "raw_string" => Some(text.strip_prefix('\'')?.strip_suffix('\'')?.to_owned()),
            "command_name" | "concatenation" => {
                let each = spaced(part)?.into_iter();
                each.map(|(gap, inner)| self.word(inner, depth).filter(|_| gap.is_empty()))
                    .collect()
            }
            "string" => {
                require(text.len() > 1 && text.starts_with('"') && text.ends_with('"'))?;
                let (mut from, mut value) = (part.node.start_byte() + 1, String::new());
                for inner in part.children().filter(|inner| inner.node.kind() != "string_content") {
                    let start = inner.node.end_byte() - inner.text().trim_start().len();
                    value +=
                        &(quoted(part.source.get(from..start)?)? + &self.word(inner, depth)?);
                    from = inner.node.end_byte();
                }
                Some(value + &quoted(part.source.get(from..part.node.end_byte() - 1)?)?)
            }
            // zsh evaluates what follows a name in brackets, or after a colon.
            "simple_expansion" | "expansion" => {
                let name = text.trim_start().strip_prefix('$')?;
                let name = name.strip_prefix('{').map_or(Some(name), |it| it.strip_suffix('}'))?;
                ((is_name(name) || name == "?") && !after.starts_with(['[', ':']))
                    .then(|| UNKNOWN.into())
            }
            "command_substitution" if text.starts_with("$(") => {
                self.statement(part, depth + 1).map(|()| UNKNOWN.into())
            }
            _ => None,
        }
    }
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// A word with no quotation marks.
fn bare(text: &str) -> Option<String> {
    let (mut value, mut characters) = (String::new(), text.chars());
    while let Some(character) = characters.next() {
        value.push(match character {
            '\\' => characters.next().filter(char::is_ascii_punctuation)?,
            '*' | '?' | '[' | ']' | '{' | '}' => UNKNOWN,
            '~' if value.is_empty() || value.ends_with(['=', ':']) => UNKNOWN,
            '=' if value.is_empty() && text.len() > 1 => UNKNOWN,
            '#' if value.is_empty() => return None,
            _ if "\"'`$()<>|&;! \t\n".contains(character) => return None,
            plain => plain,
        });
    }
    Some(value).filter(|value| !value.is_empty())
}

/// Text between double quotation marks, in which the parser found nothing to expand.
fn quoted(text: &str) -> Option<String> {
    let (mut value, mut characters) = (String::new(), text.chars().peekable());
    while let Some(character) = characters.next() {
        value.push(match (character, characters.peek()) {
            ('\\', Some('$' | '`' | '"' | '\\')) => characters.next()?,
            ('\\', None | Some('\n')) | ('`' | '"', _) => return None,
            ('$', Some(next)) if !" |/".contains(*next) => return None,
            _ => character,
        });
    }
    Some(value)
}

/// Whether it is `<<END` with nothing after that on its line, and a body in which no shell finds anything to run.
fn is_plain_here_document(part: Part<'_>) -> bool {
    let lines = part.text().strip_prefix("<<").and_then(|rest| rest.split_once('\n'));
    let Some((start, rest)) = lines else { return false };
    let (start, after) = (start.trim_start_matches(' '), &part.source[part.node.end_byte()..]);
    let unquoted = start.strip_prefix('\'').and_then(|it| it.strip_suffix('\''));
    let end = unquoted.unwrap_or(start);
    let Some(body) = rest.strip_suffix(end).filter(|body| body.ends_with('\n')) else {
        return false;
    };
    // Old shells find the end of a `$(` by counting brackets, and do not see that this is inside one.
    let is_nested = part.source[..part.node.start_byte()].contains("$(");
    is_name(end)
        && (after.is_empty() || after.starts_with('\n'))
        && !body.lines().any(|line| line.trim_start().starts_with(end))
        && !(unquoted.is_none() && body.contains(['$', '`', '\\']))
        && !(is_nested && body.contains(['$', '`', ')']))
}

/// How many of a command's words name a program or choose one. None if its input does.
fn decisive_count(words: &[String]) -> Option<usize> {
    let (name, arguments) = (wrappers::program(words), &words[1..]);
    let is_unknown = |word: &String| word.contains(UNKNOWN);
    let sets_a_variable = |format: &String| {
        let mut conversions = format.split('%').skip(1);
        format.starts_with('-')
            || conversions.any(|it| {
                it.trim_start_matches(|c| !char::is_alphabetic(c) || "hjlLtz".contains(c))
                    .starts_with('n')
            })
    };
    let evaluates = match name {
        "printf" => {
            arguments.first().is_some_and(|format| is_unknown(format) || sets_a_variable(format))
        }
        "test" => arguments.iter().any(|it| is_unknown(it) || it == "-v" || it == "-R"),
        "find" => arguments
            .iter()
            .any(|it| is_unknown(it) || it.starts_with("-exec") || it.starts_with("-ok")),
        "command" if arguments.first().is_some_and(|it| it == "-v") => return Some(2),
        _ => EVALUATING.split(' ').any(|own| own == name),
    };
    Some(match (wrappers::unwrapped(words, ""), wrappers::shell_source(words)) {
        _ if evaluates => words.len(),
        (Some(inner), _) if !inner.is_empty() && words.ends_with(&inner) => {
            words.len() - inner.len() + decisive_count(&inner)?
        }
        (Some(_), _) | (_, Some(Source::Text(_))) => words.len(),
        (_, Some(Source::File(file))) => words.iter().rposition(|word| *word == file)? + 1,
        (_, Some(Source::Input)) => return None,
        (None, None) if wrappers::is_one(name) => words.len(),
        (None, None) => 1,
    })
}
