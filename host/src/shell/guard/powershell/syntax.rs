//! Splits PowerShell into pipelines, commands and words. Where it is in doubt it finds a command too many.

use super::super::Danger;
use super::names::is_keyword;

const MAX_DEPTH: usize = 64;

pub type Script = Vec<Pipeline>;
pub type Word = Vec<Piece>;

#[derive(Default)]
pub struct Pipeline {
    /// The variable that takes its value.
    pub assigned: Option<String>,
    pub commands: Vec<Command>,
}

#[derive(Default)]
pub struct Command {
    pub words: Vec<Word>,
    pub written: Vec<Word>,
    /// Whether it follows `&` or `.`, so that its first word names a program however it is written.
    pub is_called: bool,
}

pub enum Piece {
    Bare(String),
    Quoted(String),
    /// Its name is in lower case, but for what follows `env:`.
    Variable(String),
    /// In round brackets.
    Group(Script),
    /// In braces.
    Block(Script),
}

impl Command {
    /// Whether it is an expression or a keyword's statement, and so runs no program itself.
    pub fn is_expression(&self) -> bool {
        let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        !self.is_called
            && match self.words.first().and_then(|word| word.first()) {
                Some(Piece::Bare(text)) => {
                    text.starts_with(['[', '-', '+', '!', '@'])
                        || is_number(text)
                        || is_keyword(text)
                }
                _ => true,
            }
    }
}

pub fn is_single_quote(character: char) -> bool {
    matches!(character, '\'' | '\u{2018}'..='\u{201b}')
}

fn is_double_quote(character: char) -> bool {
    matches!(character, '"' | '\u{201c}'..='\u{201e}')
}

/// Gives the script, and whether its brackets and quotation marks all close.
pub fn parse(source: &str) -> Result<(Script, bool), Danger> {
    let mut parser = Parser { rest: source, depth: 0, is_whole: true };
    Ok((parser.script(None, false)?, parser.is_whole))
}

struct Parser<'s> {
    rest: &'s str,
    depth: usize,
    is_whole: bool,
}

/// The statements so far.
#[derive(Default)]
struct Statements {
    done: Script,
    pipeline: Pipeline,
    command: Command,
}

impl Statements {
    fn end_command(&mut self) {
        let command = std::mem::take(&mut self.command);
        if !command.words.is_empty() || !command.written.is_empty() {
            self.pipeline.commands.push(command);
        }
    }

    fn end_pipeline(&mut self) {
        self.end_command();
        if !self.pipeline.commands.is_empty() {
            self.done.push(std::mem::take(&mut self.pipeline));
        }
    }

    fn pipe(&mut self) {
        self.end_command();
        if self.pipeline.commands.is_empty() {
            self.pipeline = self.done.pop().unwrap_or_default();
        }
    }

    fn add(&mut self, word: Word) {
        let is_bare = |own: &[&str]| matches!(&word[..], [Piece::Bare(text)] if own.iter().any(|it| it.eq_ignore_ascii_case(text)));
        if self.command.words.is_empty() && is_bare(&["."]) {
            self.command.is_called = true;
            return;
        }
        let may_precede_a_command = is_bare(&["exit", "in", "return", "throw"])
            || matches!(word.last(), Some(Piece::Group(_) | Piece::Block(_)));
        self.command.words.push(word);
        if may_precede_a_command && self.command.is_expression() {
            self.end_pipeline();
        }
    }
}

fn push(word: &mut Word, character: char, is_quoted: bool) {
    match (word.last_mut(), is_quoted) {
        (Some(Piece::Bare(text)), false) | (Some(Piece::Quoted(text)), true) => {
            text.push(character)
        }
        (_, false) => word.push(Piece::Bare(character.into())),
        (_, true) => word.push(Piece::Quoted(character.into())),
    }
}

impl Parser<'_> {
    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn next(&mut self) -> Option<char> {
        self.peek().inspect(|first| self.rest = &self.rest[first.len_utf8()..])
    }

    fn take(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, is_wanted: impl Fn(char) -> bool) -> String {
        let (taken, rest) =
            self.rest.split_at(self.rest.find(|c| !is_wanted(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken.to_owned()
    }

    /// In a hash table, a statement starts with a key and `=`.
    fn script(&mut self, close: Option<char>, is_table: bool) -> Result<Script, Danger> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Danger::Unreadable);
        }
        let (mut all, mut awaits_value) = (Statements::default(), false);
        loop {
            let Some(first) = self.peek() else {
                self.is_whole &= close.is_none();
                break;
            };
            let (is_empty, is_key) = (all.command.words.is_empty(), is_table && !awaits_value);
            let may_assign = is_key || (!is_empty && all.command.is_expression());
            match first {
                _ if self.take("`\n") || self.take("`\r\n") => {}
                _ if self.take("<#") => {
                    self.rest = self.rest.split_once("#>").unwrap_or_default().1
                }
                '#' => drop(self.take_while(|c| c != '\n' && c != '\r')),
                _ if self.take("&&") || self.take("||") => all.end_pipeline(),
                '|' if self.take("|") => all.pipe(),
                '&' if is_empty && self.take("&") => all.command.is_called = true,
                '\n' | '\r' if is_empty => drop(self.next()),
                '\n' | '\r' | ';' | '&' => {
                    self.next();
                    all.end_pipeline();
                    awaits_value = false;
                }
                ')' | '}' if self.next() == close => break,
                ')' | '}' => self.is_whole = false,
                '=' if may_assign && self.take("=") => {
                    let name = match all.command.words.first().and_then(|word| word.last()) {
                        Some(Piece::Variable(name)) => Some(name.clone()),
                        _ => None,
                    };
                    // What is assigned to is not read.
                    if all.command.words.len() == 1
                        && all.command.words[0].len() == 1
                        && name.is_some()
                    {
                        all.command.words.clear();
                    }
                    all.end_pipeline();
                    (all.pipeline.assigned, awaits_value) = (name, true);
                }
                _ if first.is_whitespace() || first == ',' => drop(self.next()),
                _ if self.redirection() => {
                    if !(self.take("&1") || self.take("&2")) {
                        self.take_while(|c| c == ' ' || c == '\t');
                        all.command.written.push(self.word(false)?);
                    }
                }
                _ => {
                    let starts_expression =
                        is_empty && !all.command.is_called && matches!(first, '$' | '[');
                    all.add(self.word(may_assign || starts_expression)?);
                }
            }
        }
        self.depth -= 1;
        all.end_pipeline();
        Ok(all.done)
    }

    fn redirection(&mut self) -> bool {
        let rest = self.rest.strip_prefix(['1', '2', '3', '4', '5', '6', '*']).unwrap_or(self.rest);
        let after = rest.strip_prefix(">>").or(rest.strip_prefix('>'));
        after.map(|after| self.rest = after).is_some()
    }

    fn word(&mut self, ends_at_equals: bool) -> Result<Word, Danger> {
        let mut word = Word::new();
        while let Some(first) = self.peek()
            && !(first.is_whitespace()
                || ";|&)},>".contains(first)
                || (ends_at_equals && first == '='))
        {
            match first {
                _ if self.take("(") || self.take("@(") => {
                    word.push(Piece::Group(self.script(Some(')'), false)?))
                }
                _ if self.take("@{") => word.push(Piece::Block(self.script(Some('}'), true)?)),
                _ if self.take("{") => {
                    word.push(Piece::Block(self.script(Some('}'), false)?));
                    if self.peek() != Some('.') {
                        break;
                    }
                }
                '@' if word.is_empty() && self.here_string(&mut word)? => {}
                // Splatting: arguments from a variable.
                '@' if word.is_empty() && self.rest[1..].starts_with(char::is_alphabetic) => {
                    self.next();
                    word.push(Piece::Variable(
                        self.take_while(char::is_alphanumeric).to_lowercase(),
                    ));
                }
                '$' => self.expansion(&mut word, false)?,
                '`' if self.rest[1..].starts_with(['\n', '\r']) && !word.is_empty() => break,
                '`' => self.escape(&mut word, false),
                _ if is_single_quote(first) => self.string(&mut word, is_single_quote, false)?,
                _ if is_double_quote(first) => self.string(&mut word, is_double_quote, true)?,
                // PowerShell takes any dash for a hyphen.
                '\u{2013}'..='\u{2015}' if self.next().is_some() => push(&mut word, '-', false),
                _ => self.next().into_iter().for_each(|plain| push(&mut word, plain, false)),
            }
        }
        Ok(word)
    }

    fn escape(&mut self, word: &mut Word, is_quoted: bool) {
        self.next();
        let meant = match self.next() {
            Some('n' | 'r') => '\n',
            Some('t') => '\t',
            // A code point in braces.
            Some('u') if self.peek() == Some('{') => turnbox_gate::UNKNOWN,
            other => other.unwrap_or('`'),
        };
        push(word, meant, is_quoted);
    }

    fn expansion(&mut self, word: &mut Word, is_quoted: bool) -> Result<(), Danger> {
        self.next();
        if self.take("(") {
            word.push(Piece::Group(self.script(Some(')'), false)?));
            return Ok(());
        }
        let name = match self.take("{") {
            true => (self.take_while(|c| c != '}'), self.next()).0,
            false => self.take_while(|c| c.is_alphanumeric() || "_:?".contains(c)),
        };
        match name.split_at_checked(4) {
            _ if name.is_empty() => push(word, '$', is_quoted),
            Some((drive, own)) if drive.eq_ignore_ascii_case("env:") => {
                word.push(Piece::Variable(format!("env:{}", own.to_uppercase())));
            }
            _ => word.push(Piece::Variable(name.to_lowercase())),
        }
        Ok(())
    }

    fn string(
        &mut self,
        word: &mut Word,
        is_mark: fn(char) -> bool,
        expands: bool,
    ) -> Result<(), Danger> {
        self.next();
        word.push(Piece::Quoted(String::new()));
        while self.quoted(word, is_mark, expands)? {
            // Two marks stand for one.
            let Some(mark) = self.peek().filter(|next| is_mark(*next)) else { return Ok(()) };
            self.next();
            push(word, mark, true);
        }
        self.is_whole = false;
        Ok(())
    }

    /// Reads up to and over a closing mark. False if there is none.
    fn quoted(
        &mut self,
        word: &mut Word,
        is_mark: fn(char) -> bool,
        expands: bool,
    ) -> Result<bool, Danger> {
        while let Some(first) = self.peek() {
            match first {
                '$' if expands => self.expansion(word, true)?,
                '`' if expands => self.escape(word, true),
                _ if self.next().is_some_and(is_mark) => return Ok(true),
                _ => push(word, first, true),
            }
        }
        Ok(false)
    }

    /// False if none starts here.
    fn here_string(&mut self, word: &mut Word) -> Result<bool, Danger> {
        let mut ahead = self.rest[1..].chars();
        let (is_mark, expands): (fn(char) -> bool, _) = match ahead.next() {
            Some(mark) if is_single_quote(mark) => (is_single_quote, false),
            Some(mark) if is_double_quote(mark) => (is_double_quote, true),
            _ => return Ok(false),
        };
        let text = ahead.as_str().trim_start_matches([' ', '\t']);
        if !text.starts_with(['\n', '\r']) {
            return Ok(false);
        }
        let ending = text.match_indices(['\n', '\r']).find_map(|(at, _)| {
            Some((at, text[at + 1..].strip_prefix(is_mark)?.strip_prefix('@')?))
        });
        let (length, after) = ending.unwrap_or((text.len(), ""));
        self.is_whole &= ending.is_some();
        self.rest = &text[..length];
        word.push(Piece::Quoted(String::new()));
        self.quoted(word, |_| false, expands)?;
        self.rest = after;
        Ok(true)
    }
}
