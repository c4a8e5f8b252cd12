//! Goes through a PowerShell command, following what flows from one part to the next.

use turnbox_gate::PathUse;

use super::super::words::{DOWNLOADED, INPUT, UNKNOWN, Variables, resolved};
use super::super::wrappers::{self, Source};
use super::super::{Danger, Findings, Place, Possible, walk as posix};
use super::names::{self, is_parameter};
use super::syntax::{self, Command, Piece, Script, Word};

const MAX_DEPTH: usize = 16;
/// Bounds the work on a command and on every script inside it, roughly in bytes.
const FUEL: usize = 8 << 20;

const FORMATTERS: [&str; 5] =
    ["clear-disk", "diskpart", "format-volume", "initialize-disk", "remove-partition"];

/// Ends the listing of a folder with all that is under it.
const ALL_BELOW: &str = "/./*";

type Walked<T = String> = Result<T, Danger>;

pub struct Walk<'p> {
    home: &'p str,
    folder: String,
    variables: Variables,
    assigned: Vec<String>,
    /// How many scripts, each given to another as text, it is inside.
    depth: usize,
    fuel: usize,
    findings: Findings,
    /// If it is listing for rules. No value that the command gives a variable is then relied on.
    possible: Option<&'p mut Possible>,
}

fn operands(words: &[String]) -> impl Iterator<Item = &str> {
    let operand = |word: &str| !word.starts_with('-') || word.contains(':');
    let value = |word| {
        str::strip_prefix(word, '-').and_then(|it: &str| it.split_once(':')).map_or(word, |it| it.1)
    };
    words.iter().skip(1).map(String::as_str).filter(move |word| operand(word)).map(value)
}

/// The words after those options that stand first, of which some take a value.
fn after_options<'w>(mut words: &'w [String], valued: &[&str]) -> &'w [String] {
    while let Some((option, rest)) =
        words.split_first().filter(|(it, _)| it.len() > 1 && it.starts_with('-'))
    {
        let has_value = valued.iter().any(|name| is_parameter(option, name));
        words = rest.get(usize::from(has_value)..).unwrap_or_default();
    }
    words
}

/// A line of cmd.exe as PowerShell would write it, near enough for reading.
fn from_cmd(line: &str) -> String {
    let escaped = |c: char| "'`$#{@".contains(c).then_some('`').into_iter().chain([c]);
    let line: String =
        line.replace('^', "").trim_start_matches('@').chars().flat_map(escaped).collect();
    let each = line.split('%').enumerate();
    each.map(|(at, part)| {
        if at % 2 == 1 && line.matches('%').count() > at {
            format!("${{env:{part}}}")
        } else {
            part.into()
        }
    })
    .collect()
}

impl<'p> Walk<'p> {
    pub fn new(Place { home, folder }: Place<'p>, possible: Option<&'p mut Possible>) -> Self {
        let (mut variables, assigned, findings) = <(Variables, _, _)>::default();
        let drive = home.get(1..3).unwrap_or_default();
        for name in ["home", "env:HOME", "env:USERPROFILE"] {
            variables.set(name, home.to_owned());
        }
        for name in ["env:SYSTEMROOT", "env:WINDIR"] {
            variables.set(name, format!("{drive}/Windows"));
        }
        variables.set("env:SYSTEMDRIVE", drive.to_owned());
        variables.set("input", INPUT.into());
        let folder = folder.to_owned();
        Self { home, folder, variables, assigned, depth: 0, fuel: FUEL, findings, possible }
    }

    pub fn whole(mut self, command: &str) -> Walked<Findings> {
        self.text(command, &INPUT.to_string()).map(|_| self.findings)
    }

    fn note_unknown(&mut self) {
        self.possible.iter_mut().for_each(|possible| possible.note_unknown());
    }

    fn spend(&mut self, fuel: usize) -> Walked<()> {
        self.fuel = self.fuel.checked_sub(fuel).ok_or(Danger::Unreadable)?;
        Ok(())
    }

    /// Where a word leads, as far as its start tells.
    fn path(&self, word: &str) -> String {
        let has_drive = |path: &str| matches!(path.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
        let word = word.replace('\\', "/");
        let word = word.strip_prefix("//?/").unwrap_or(&word);
        match (word.strip_prefix('~'), word.strip_prefix('/')) {
            (Some(rest), _) if rest.is_empty() || rest.starts_with('/') => {
                format!("{}{rest}", self.home)
            }
            _ if has_drive(word) => format!("/{word}"),
            (_, Some(rest)) if !has_drive(rest) && !rest.starts_with('/') => {
                format!("{}{word}", self.folder.get(..3).unwrap_or_default())
            }
            _ => word.to_owned(),
        }
    }

    /// Whether it is a whole drive, Windows' folder, the home folder or one above it, or everything in one.
    fn is_vital(&self, word: &str) -> bool {
        let [path, folder, home] =
            [&self.path(word), &self.folder, self.home].map(str::to_lowercase);
        let drive = resolved(&path, &folder).and_then(|parts| parts.first().copied());
        let windows =
            format!("/{}/windows", drive.filter(|it| it.ends_with(':')).unwrap_or_default());
        [home, windows].iter().any(|home| Place { home, folder: &folder }.is_vital(&path))
    }

    fn text(&mut self, source: &str, input: &str) -> Walked {
        self.spend(source.len())?;
        let (script, is_whole) = syntax::parse(source)?;
        if !is_whole {
            self.note_unknown();
        }
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Danger::Unreadable);
        }
        self.script(&script, input).inspect(|_| self.depth -= 1)
    }

    /// Gives what it prints. Like `input`, that is text with marks for the parts that cannot be known.
    fn script(&mut self, script: &Script, input: &str) -> Walked {
        let mut printed = Vec::new();
        for pipeline in script {
            let mut flow = input.to_owned();
            for command in &pipeline.commands {
                flow = self.command(command, flow)?;
            }
            match &pipeline.assigned {
                Some(name) => {
                    self.variables
                        .set(name, if self.possible.is_some() { UNKNOWN.into() } else { flow });
                    self.spend(self.assigned.len())?;
                    self.assigned.push(name.clone());
                }
                None => printed.push(flow),
            }
        }
        Ok(printed.join("\n"))
    }

    fn word(&mut self, word: &Word, input: &str) -> Walked {
        let mut value = String::new();
        for piece in word {
            let next = match piece {
                Piece::Bare(text) | Piece::Quoted(text) => text.clone(),
                Piece::Variable(name) if name == "pwd" => self.folder.clone(),
                Piece::Variable(name) => {
                    let inherited =
                        name.strip_prefix("env:").filter(|_| !self.assigned.contains(name));
                    self.findings.inherited.extend(inherited.map(str::to_owned));
                    self.variables.get(name)
                }
                Piece::Block(script) => self.script(script, input).map(|_| String::new())?,
                Piece::Group(script) => {
                    let inner = self.script(script, input)?;
                    match value
                        .rsplit_once(['.', ':'])
                        .filter(|_| !matches!(word[0], Piece::Quoted(_)))
                    {
                        Some((_, method)) => self.method(&method.to_lowercase(), &inner)?,
                        None => inner,
                    }
                }
            };
            self.spend(next.len() + self.assigned.len() + 1)?;
            value += &next;
        }
        Ok(value)
    }

    fn method(&mut self, name: &str, arguments: &str) -> Walked {
        if name == "delete" && arguments.lines().any(|path| self.is_vital(path)) {
            return Err(Danger::Deletion);
        }
        if !names::is_plain_method(name) {
            self.note_unknown();
        }
        arguments.lines().for_each(|path| self.note_file(PathUse::Read, path));
        Ok(if name.starts_with("download") || arguments.contains(DOWNLOADED) {
            DOWNLOADED
        } else {
            UNKNOWN
        }
        .into())
    }

    fn note_file(&mut self, used: PathUse, word: &str) {
        let path = self.path(word);
        self.possible.iter_mut().for_each(|possible| possible.note_file(used, &path, &self.folder));
    }

    fn command(&mut self, command: &Command, piped: String) -> Walked {
        self.spend(piped.len())?;
        let words =
            command.words.iter().map(|word| self.word(word, &piped)).collect::<Walked<Vec<_>>>()?;
        for target in &command.written {
            let target = self.word(target, &piped)?;
            self.note_file(PathUse::Write, &target);
        }
        if command.is_expression() { Ok(words.join("\n")) } else { self.run(words, piped) }
    }

    fn note_command(&mut self, words: &[String]) {
        if self.possible.is_none() {
            return;
        }
        operands(words).for_each(|word| self.note_file(PathUse::Read, word));
        for name in names::synonyms(&names::program(&words[0])) {
            let words = [&[name.to_owned()], &words[1..]].concat();
            self.possible
                .iter_mut()
                .for_each(|possible| possible.note_command(&words, &self.folder));
        }
    }

    fn check(&self, name: &str, words: &[String], piped: &str) -> Walked<()> {
        let any = |is_it: &dyn Fn(&str) -> bool| {
            words[1..].iter().any(|word| is_it(&word.to_lowercase()))
        };
        // cmd.exe takes switches with no space between them.
        let has_switch = |it: &str| it.starts_with('/') && it.split('/').any(|part| part == "s");
        let is_recursive = piped.ends_with(ALL_BELOW)
            || any(&|it| {
                is_parameter(it, "recurse")
                    || has_switch(it)
                    || ["-rf", "-fr", "--recursive"].contains(&it)
            });
        let is_narrowed = any(&|it| {
            ["filter", "include", "whatif"].iter().any(|own| it.len() > 2 && is_parameter(it, own))
        });
        let mut paths = operands(words).chain(piped.lines());
        Err(match name {
            "remove-item" if is_recursive && !is_narrowed && paths.any(|it| self.is_vital(it)) => {
                Danger::Deletion
            }
            "format" if any(&|it| it.len() <= 3 && it.contains(':')) => Danger::Formatting,
            _ if FORMATTERS.contains(&name) => Danger::Formatting,
            _ if any(&|it| it.contains("//./physicaldrive")) => Danger::DiskWrite,
            _ if words[0].ends_with(DOWNLOADED) => Danger::Download,
            _ => return Ok(()),
        })
    }

    fn run(&mut self, given: Vec<String>, piped: String) -> Walked {
        let mut words: Vec<_> = given.iter().map(|word| word.replace('\\', "/")).collect();
        // A block that is called has been gone through already.
        let Some(name) = words.first().filter(|it| !it.is_empty()).map(|it| names::cmdlet(it))
        else {
            return Ok(UNKNOWN.into());
        };
        self.spend(words.iter().map(|word| word.len() + 24).sum::<usize>() * 8)?;
        self.note_command(&words);
        self.check(&name, &words, &piped)?;
        words[0].clone_from(&name);
        let first_operand = operands(&words).next();
        Ok(match &*name {
            "invoke-expression" if words.len() > 1 => {
                self.evaluate(&after_options(&given[1..], &[]).join(" "))?
            }
            "invoke-expression" => self.evaluate(&piped)?,
            "powershell" | "pwsh" => self.powershell(&given[1..], &piped)?,
            "cmd" => self.cmd(&given[1..], &piped)?,
            "start-process" => self.start(&given[1..])?,
            "call" | "gsudo" | "sudo" => {
                self.inner(after_options(&given[1..], &[]).to_vec(), piped)?
            }
            "wsl" => self.posix(
                &after_options(&given[1..], &["distribution", "user", "-cd"]).join(" "),
                &piped,
            )?,
            "set-location" => {
                let to = self.path(first_operand.unwrap_or("~"));
                let parts = resolved(&to, &self.folder);
                self.folder = parts.map_or(UNKNOWN.into(), |parts| format!("/{}", parts.join("/")));
                String::new()
            }
            "invoke-webrequest" => DOWNLOADED.into(),
            _ if let Some(source) = wrappers::shell_source(&words) => match source {
                Source::Text(script) => self.posix(&script, &piped)?,
                Source::Input => self.posix("", &piped)?,
                Source::File(_) => UNKNOWN.into(),
            },
            _ if piped.contains(DOWNLOADED) => DOWNLOADED.into(),
            _ if self.possible.is_some() => {
                if names::is_opaque(&name)
                    || (name == "new-object"
                        && words.iter().any(|it| is_parameter(it, "comobject")))
                {
                    self.note_unknown();
                }
                UNKNOWN.into()
            }
            "write-output" => given[1..].join("\n"),
            "get-item" | "resolve-path" => first_operand.unwrap_or_default().to_owned(),
            // With a filter, it lists less than everything.
            "get-childitem"
                if operands(&words).count() <= 1
                    && !words.iter().any(|it| it.len() > 3 && is_parameter(it, "filter")) =>
            {
                let is_recursive = words.iter().any(|it| is_parameter(it, "recurse"));
                format!(
                    "{}{}",
                    first_operand.unwrap_or("."),
                    if is_recursive { ALL_BELOW } else { "/*" }
                )
            }
            _ => UNKNOWN.into(),
        })
    }

    fn inner(&mut self, words: Vec<String>, piped: String) -> Walked {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Danger::Unreadable);
        }
        self.run(words, piped).inspect(|_| self.depth -= 1)
    }

    fn evaluate(&mut self, source: &str) -> Walked {
        if source.contains(DOWNLOADED) {
            return Err(Danger::Download);
        }
        self.findings.runs_input |= source.contains(INPUT);
        self.text(source, "")
    }

    fn powershell(&mut self, arguments: &[String], piped: &str) -> Walked {
        const VALUED: [&str; 7] = [
            "ep",
            "executionpolicy",
            "inputformat",
            "outputformat",
            "version",
            "windowstyle",
            "workingdirectory",
        ];
        if arguments
            .iter()
            .any(|it| is_parameter(it, "encodedcommand") || it.eq_ignore_ascii_case("-ec"))
        {
            self.note_unknown();
        }
        match &*after_options(arguments, &VALUED).join(" ") {
            "" | "-" => self.evaluate(piped),
            source => self.evaluate(source),
        }
    }

    fn cmd(&mut self, arguments: &[String], piped: &str) -> Walked {
        let (whole, lower) = (arguments.join(" "), arguments.join(" ").to_ascii_lowercase());
        let start = ["/c", "/k", "/r"].iter().filter_map(|switch| lower.find(switch)).min();
        let line = start.map_or(piped, |at| &whole[at + 2..]).trim();
        // What these run stands where no command would in PowerShell.
        if line
            .split([' ', '&', '|', '('])
            .any(|word| ["if", "for"].contains(&&*word.to_lowercase()))
        {
            self.note_unknown();
        }
        self.evaluate(&from_cmd(line))
    }

    fn start(&mut self, arguments: &[String]) -> Walked {
        const VALUED: [&str; 6] = [
            "verb",
            "windowstyle",
            "workingdirectory",
            "redirectstandardinput",
            "redirectstandardoutput",
            "redirectstandarderror",
        ];
        const PLAIN: [&str; 5] = ["argumentlist", "args", "nonewwindow", "passthru", "wait"];
        let is_any = |word: &str, names: &[&str]| {
            word.len() > 3 && names.iter().any(|it| is_parameter(word, it))
        };
        let (mut words, mut ahead) = (Vec::<String>::new(), arguments.iter());
        while let Some(word) = ahead.next() {
            match word {
                _ if is_any(word, &["filepath"]) => drop(words.splice(..0, ahead.next().cloned())),
                _ if is_any(word, &VALUED) => drop(ahead.next()),
                _ if is_any(word, &PLAIN) => {}
                _ if words.is_empty() && !arguments.iter().any(|it| is_any(it, &["filepath"])) => {
                    words.push(word.clone())
                }
                _ => {
                    words.extend(word.split_whitespace().map(|it| it.trim_matches('"').to_owned()))
                }
            }
        }
        self.inner(words, String::new())
    }

    /// For Git's bash, and WSL. With no script, the shell runs its input.
    fn posix(&mut self, script: &str, piped: &str) -> Walked {
        let script = if script.is_empty() { piped } else { script };
        self.findings.runs_input |= script.contains(INPUT);
        // Each has a budget of its own.
        self.spend(FUEL / 16)?;
        let place = Place { home: self.home, folder: &self.folder };
        match &mut self.possible {
            Some(possible) => posix::Walk::list(script, place, possible),
            None => drop(posix::Walk::check(script, place)?),
        }
        Ok(UNKNOWN.into())
    }
}
