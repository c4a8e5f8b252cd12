//! `run_code`'s description, which is all that a model needs to write a script.

use turnbox_gate::{Grant, Language, Limits};

pub(super) fn of_run_code(grant: &Grant, limits: &Limits) -> String {
    let time = limits.deadline.map_or(limits.timeout, |deadline| deadline.min(limits.timeout));
    let (calls, time) = (limits.max_calls, humantime::format_duration(time));
    let whole = match grant.language {
        Language::Python => {
            format!(include_str!("run_code_python.txt"), calls = calls, time = time)
        }
        _ => format!(include_str!("run_code.txt"), calls = calls, time = time),
    };
    if grant.needs_rules { only_what_it_has(&whole, grant) } else { whole }
}

/// Each of the SDK's modules has lines of its own, and the example uses files.
fn only_what_it_has(whole: &str, grant: &Grant) -> String {
    let is_of_use = |line: &&str| match line.split(['.', '(']).next() {
        Some("fs" | "documents") => grant.has_files(),
        Some("store") => grant.rules.could_open("action", "store_get", &[]),
        Some("code") => grant.rules.could_open("command", "", &[]),
        Some("fetch") => grant.rules.could_open("http", "", &[]),
        _ => true,
    };
    let has_example = |line: &&str| grant.has_files() || *line != "Example:\n";
    let can_describe = grant.rules.could_open("action", "describe_tool", &[]);
    let without_pointer = |line: &str| match line.split_once(" describe_tool ") {
        Some((rest, _)) if !can_describe => format!("{rest}\n"),
        _ => line.to_owned(),
    };
    let lines = whole.split_inclusive('\n').take_while(has_example);
    let kept: String = lines.filter(is_of_use).map(without_pointer).collect();
    if grant.has_files() { kept } else { kept + "This turn has no workspace.\n" }
}
