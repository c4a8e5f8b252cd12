//! Programs whose arguments are another command.

/// Each has its options that take a value, and how many arguments stand before the command.
const WRAPPERS: [(&str, &[&str], usize); 23] = [
    ("builtin", &[], 0),
    ("busybox", &[], 0),
    ("chrt", &[], 1),
    ("command", &[], 0),
    ("coproc", &[], 0),
    ("doas", &["-u", "-C"], 0),
    ("env", &["-u", "-C", "--unset", "--chdir"], 0),
    ("exec", &["-a"], 0),
    ("flock", &["-w", "-E", "--timeout"], 1),
    ("ionice", &["-c", "-n", "--class"], 0),
    ("nice", &["-n", "--adjustment"], 0),
    ("noglob", &[], 0),
    ("nohup", &[], 0),
    ("setsid", &[], 0),
    ("stdbuf", &["-i", "-o", "-e"], 0),
    ("strace", &["-e", "-o", "-p", "-s", "-u", "-E", "-P"], 0),
    (
        "sudo",
        &[
            "-u", "-g", "-h", "-p", "-C", "-D", "-R", "-T", "-U", "-r", "-t", "--user", "--group",
            "--chdir",
        ],
        0,
    ),
    ("taskset", &[], 1),
    ("time", &["-f", "-o"], 0),
    ("timeout", &["-k", "-s", "--signal", "--kill-after"], 1),
    ("unshare", &[], 0),
    ("watch", &["-n", "--interval"], 0),
    (
        "xargs",
        &[
            "-a",
            "-d",
            "-E",
            "-I",
            "-L",
            "-n",
            "-P",
            "-s",
            "--max-args",
            "--max-procs",
            "--delimiter",
        ],
        0,
    ),
];

const SHELLS: [&str; 10] =
    ["sh", "bash", "dash", "zsh", "ksh", "ash", "mksh", "fish", "csh", "tcsh"];

/// The name of a command's program, without its folder.
pub fn program(words: &[String]) -> &str {
    words.first().and_then(|first| first.rsplit('/').next()).unwrap_or_default()
}

/// Whether it is a wrapper or a shell.
pub fn is_one(name: &str) -> bool {
    WRAPPERS.iter().any(|(own, ..)| *own == name) || SHELLS.contains(&name)
}

/// The command that a wrapper runs, which may be no words at all. `piped` is what it would read.
pub fn unwrapped(words: &[String], piped: &str) -> Option<Vec<String>> {
    let (name, valued, skipped) =
        WRAPPERS.into_iter().find(|(name, ..)| *name == program(words))?;
    let (mut rest, mut placeholder, mut wants_shell) = (&words[1..], None, false);
    while let Some((word, after)) =
        rest.split_first().filter(|(word, _)| word.starts_with('-') || word.contains('='))
    {
        match (name, &**word) {
            ("command", "-v" | "-V") => return Some(Vec::new()),
            ("env", "-S" | "--split-string") => {
                return Some(vec!["sh".into(), "-c".into(), after.join(" ")]);
            }
            ("sudo" | "doas", "-s" | "-i") => wants_shell = true,
            ("xargs", "-I") => placeholder = after.first().map(String::as_str),
            ("xargs", "-i") => placeholder = Some("{}"),
            ("xargs", option) => placeholder = option.strip_prefix("-I").or(placeholder),
            _ => {}
        }
        rest = after.get(usize::from(awaits_value(word, valued))..)?;
    }
    let mut inner = rest.get(skipped..)?.to_vec();
    match ((name == "xargs").then_some(piped), placeholder) {
        (Some(text), Some(mark)) if text.len() <= 4096 && !mark.is_empty() => {
            inner.iter_mut().for_each(|word| *word = word.replacen(mark, text.trim(), 4));
        }
        (Some(text), _) => inner.extend(text.split(['\0', ' ', '\t', '\n']).map(Into::into)),
        (None, _) if inner.is_empty() && wants_shell => inner.push("sh".into()),
        (None, _) => {}
    }
    Some(inner)
}

/// Whether the next word is this option's value: so after `-u` and `-Eu`, and not after `-uroot`.
fn awaits_value(word: &str, valued: &[&str]) -> bool {
    let letters =
        word.strip_prefix('-').filter(|letters| !letters.starts_with('-')).unwrap_or_default();
    let first_valued = letters.find(|letter| valued.contains(&&*format!("-{letter}")));
    valued.contains(&word) || first_valued.is_some_and(|at| at + 1 == letters.len())
}

/// Where a shell takes its commands from.
pub enum Source {
    Text(String),
    File(String),
    Input,
}

pub fn shell_source(words: &[String]) -> Option<Source> {
    let file = |path: &String| match &**path {
        "-" | "/dev/stdin" | "/dev/fd/0" | "/proc/self/fd/0" => Source::Input,
        _ => Source::File(path.clone()),
    };
    let mut arguments = words.iter().skip(1);
    match program(words) {
        "eval" => return Some(Source::Text(words[1..].join(" "))),
        "source" | "." => return arguments.next().map(file),
        "su" | "runuser" => {
            let text =
                arguments.skip_while(|word| !matches!(&***word, "-c" | "-lc" | "--command")).nth(1);
            return Some(text.cloned().map_or(Source::Input, Source::Text));
        }
        name if !SHELLS.contains(&name) => return None,
        _ => {}
    }
    let mut flags = String::new();
    while let Some(word) = arguments.next() {
        if word.starts_with("--") {
            continue;
        }
        match word.strip_prefix(['-', '+']).filter(|letters| !letters.is_empty()) {
            Some(letters) if letters.ends_with(['o', 'O']) => {
                flags += letters;
                arguments.next();
            }
            Some(letters) => flags += letters,
            None if flags.contains('c') => return Some(Source::Text(word.clone())),
            None if flags.contains('s') => break,
            None => return Some(file(word)),
        }
    }
    // With -n it only checks the syntax.
    (!flags.contains('n')).then_some(Source::Input)
}
