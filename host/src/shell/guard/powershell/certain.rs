//! Just what a PowerShell command runs, for a rule that allows it. This takes only plain words,
//! literal strings, pipes, lists and redirections.

use turnbox_gate::{SimpleCommand, UNKNOWN};

use super::super::Certain;
use super::names;

/// A `.cmd` file, as `npm` is, has its arguments read again by cmd.exe, which acts on these.
const SPECIAL_TO_CMD: [char; 9] = ['&', '|', '<', '>', '^', '%', '!', '"', '\n'];

enum Token {
    Word {
        text: String,
        is_quoted: bool,
    },
    /// `&`, before a program.
    Call,
    /// `>` and its like.
    Write,
    Separator,
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

fn tokens(source: &str) -> Option<Vec<Token>> {
    let is_plain = |c: char| c.is_alphanumeric() || r"-_./\:=+~*?".contains(c);
    let (mut tokens, mut rest) = (Vec::new(), source.trim_matches(' '));
    while let Some(first) = rest.chars().next() {
        let starts =
            |options: &[&str]| options.iter().find(|it| rest.starts_with(**it)).map(|it| it.len());
        let (length, token) = match first {
            _ if let Some(length) = starts(&["&&", "||", "|", ";", "\r\n", "\n"]) => {
                (length, Some(Token::Separator))
            }
            _ if let Some(length) =
                starts(&["2>&1", "2>$null", "2> $null", ">$null", "> $null"]) =>
            {
                (length, None)
            }
            _ if let Some(length) = starts(&["2>>", "2>", ">>", ">"]) => {
                (length, Some(Token::Write))
            }
            '&' => (1, Some(Token::Call)),
            '\'' | '"' => {
                let (text, _) = rest[1..].split_once(first)?;
                require(first == '\'' || !text.contains(['$', '`']))?;
                // PowerShell 5.1 drops an empty argument, and lets a last backslash undo the quotation mark that it adds.
                let is_passed_whole = !text.is_empty() && !text.ends_with('\\');
                require(is_passed_whole && !text.contains(SPECIAL_TO_CMD))?;
                (text.len() + 2, Some(Token::Word { text: text.into(), is_quoted: true }))
            }
            _ => {
                // npm's packages have `@`, which at the start of a word reads a variable.
                let text =
                    rest.split(|c| !is_plain(c) && c != '@').next().filter(|_| is_plain(first))?;
                (text.len(), Some(Token::Word { text: text.into(), is_quoted: false }))
            }
        };
        rest = &rest[length..];
        let is_apart = rest.is_empty() || rest.starts_with([' ', ';', '|', '\r', '\n']);
        require(is_apart || matches!(token, Some(Token::Separator | Token::Write)))?;
        tokens.extend(token);
        rest = rest.trim_start_matches(' ');
    }
    Some(tokens)
}

fn word(text: &str, is_quoted: bool) -> String {
    let text = text.replace('\\', "/");
    if is_quoted { text } else { text.replace(['*', '?'], &UNKNOWN.to_string()) }
}

/// Whether it names no stream of a file, and no drive such as `HKLM:` or `env:`.
fn is_plain_path(path: &str) -> bool {
    !path.contains(UNKNOWN)
        && !path.starts_with(['~', '/'])
        && path.rfind(':').is_none_or(|at| at == 1 && path[at..].starts_with(":/"))
}

/// None unless all of it is understood.
pub(crate) fn understand(source: &str) -> Option<Certain> {
    // PowerShell has more quotation marks, dashes and spaces than ASCII does.
    let is_odd = |c: char| !(c.is_ascii_graphic() || c.is_alphanumeric() || " \r\n".contains(c));
    require(!source.contains(is_odd))?;
    let (tokens, mut certain) = (tokens(source)?, Certain::default());
    for tokens in tokens.split(|it| matches!(it, Token::Separator)).filter(|it| !it.is_empty()) {
        let (mut words, mut ahead) = (Vec::new(), tokens.iter().peekable());
        let is_called = ahead.next_if(|it| matches!(it, Token::Call)).is_some();
        while let Some(token) = ahead.next() {
            match token {
                Token::Word { text, is_quoted } => {
                    let is_program = is_called
                        || (!is_quoted
                            && text.starts_with(|c: char| c.is_alphabetic() || c == '.'));
                    require(is_program || !words.is_empty())?;
                    words.push(word(text, *is_quoted));
                }
                Token::Write if !words.is_empty() => {
                    let Some(Token::Word { text, is_quoted }) = ahead.next() else { return None };
                    let path = word(text, *is_quoted);
                    require(is_plain_path(&path) && !path.contains(['*', '?', '[']))?;
                    certain.written.push(path);
                }
                _ => return None,
            }
        }
        let (first, name) = (words.first()?, names::cmdlet(words.first()?));
        require(
            !first.contains(UNKNOWN)
                && !first.contains(['*', '?', '[', '='])
                && !names::is_keyword(first),
        )?;
        require(name != "set-location" || words[1..].iter().all(|it| is_plain_path(it)))?;
        let chooses = name.is_empty() || names::is_wrapper(&name) || names::is_opaque(&name);
        // With no words, it takes its commands from its input.
        require(!chooses || words.len() > 1)?;
        certain
            .commands
            .push(SimpleCommand { decisive: 0..if chooses { words.len() } else { 1 }, words });
    }
    // After a `cd`, a relative path is no longer the one that a rule means.
    let programs = || certain.commands.iter().map(|it| &*it.words[0]);
    let moves = programs()
        .any(|it| ["set-location", "pop-location", "popd"].contains(&&*names::cmdlet(it)));
    let has_paths = !certain.written.is_empty() || programs().any(|it| it.contains('/'));
    (!(certain.commands.is_empty() || moves && has_paths)).then_some(certain)
}
