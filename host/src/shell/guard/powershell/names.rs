//! What PowerShell's names stand for. All are in lower case.

/// Each cmdlet with its aliases, and the programs of other shells that do the same.
const SYNONYMS: [&str; 20] = [
    "add-content ac",
    "copy-item copy cp cpi",
    "foreach-object %",
    "get-childitem dir gci ls",
    "get-content cat gc type",
    "get-item gi",
    "invoke-command icm",
    "invoke-expression iex",
    "invoke-item ii",
    "invoke-webrequest curl invoke-restmethod irm iwr wget",
    "move-item mi move mv",
    "new-item md mkdir ni",
    "remove-item del erase rd ri rm rmdir",
    "rename-item ren rni",
    "resolve-path rvpa",
    "set-alias nal new-alias sal",
    "set-location cd chdir push-location pushd sl",
    "start-process saps start",
    "stop-process kill spps",
    "write-output echo write",
];

const KEYWORDS: &str = "begin catch class clean data do dynamicparam else elseif end enum exit filter finally \
    for foreach function if param process return switch throw trap try until using while";

/// Those that run something which their words do not show.
const OPAQUE: &str = "add-type import-module invoke-cimmethod invoke-item invoke-wmimethod ipmo new-module \
    register-scheduledtask schtasks set-alias wmic";

/// Those that take a command, or choose one by a name.
const WRAPPERS: &str = "call cmd foreach-object gsudo invoke-command invoke-expression new-object powershell \
    pwsh runas start-job start-process start-threadjob wsl";

/// The methods that start nothing.
const PLAIN_METHODS: &str = "add contains endswith getbytes getstring indexof join padleft padright readalllines \
    readalltext remove replace round split startswith substring tolower tostring toupper trim trimend trimstart";

fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|own| own == name)
}

/// A program's name, without its folder or its ending.
pub fn program(word: &str) -> String {
    let name = word.rsplit('/').next().unwrap_or(word).trim_end_matches(['.', ' ']).to_lowercase();
    let stem = [".exe", ".com", ".cmd", ".bat", ".ps1"].iter().find_map(|it| name.strip_suffix(it));
    stem.unwrap_or(&name).to_owned()
}

/// Every name of a program, its cmdlet's first.
pub fn synonyms(name: &str) -> impl Iterator<Item = &str> {
    let known = SYNONYMS.into_iter().find(|names| is_among(name, names));
    known.into_iter().flat_map(|names| names.split(' ')).chain(known.is_none().then_some(name))
}

pub fn cmdlet(word: &str) -> String {
    synonyms(&program(word)).next().unwrap_or_default().to_owned()
}

pub fn is_keyword(word: &str) -> bool {
    is_among(&word.to_lowercase(), KEYWORDS)
}

pub fn is_opaque(cmdlet: &str) -> bool {
    is_among(cmdlet, OPAQUE)
}

pub fn is_wrapper(cmdlet: &str) -> bool {
    is_among(cmdlet, WRAPPERS) || super::super::wrappers::is_one(cmdlet)
}

pub fn is_plain_method(name: &str) -> bool {
    is_among(name, PLAIN_METHODS)
}

/// Whether `word` is this parameter, which may be cut short or have its value after a colon.
pub fn is_parameter(word: &str, name: &str) -> bool {
    let given = word.strip_prefix('-').and_then(|rest| rest.split(':').next());
    given.is_some_and(|given| !given.is_empty() && name.starts_with(&given.to_lowercase()))
}
