//! The help, the tools' schemas and the SDK's types, kept as text so that a change shows in review.
//! `UPDATE_DOCS=1 cargo test` records them.

use std::fs;

use crate::sandbox::{BINARY, Printed, Sandbox, repository};

#[track_caller]
pub fn assert_recorded(path: &str, text: &str) {
    let file = repository().join(path);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&file, text).unwrap();
    }
    let is_same = fs::read_to_string(file).unwrap() == text;
    assert!(is_same, "{path} is stale; run `UPDATE_DOCS=1 cargo test`, and read the diff");
}

/// A command's help, and then that of each command under it.
fn help(sandbox: &Sandbox, words: &[&str]) -> String {
    let output = sandbox.program(BINARY).args(words).arg("--help").env_remove("COLUMNS").output();
    let own = Printed::from(output.unwrap()).success();
    let listed = own.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed
        .take_while(|line| !line.is_empty())
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name));
    let below: String = names.map(|name| help(sandbox, &[words, &[name]].concat())).collect();
    format!("$ {} --help\n{own}\n{below}", [&["turnbox"], words].concat().join(" "))
}

#[test]
fn the_help_is_as_recorded() {
    assert_recorded("tests/snapshots/help.txt", &help(&Sandbox::new(), &[]));
}

#[test]
fn the_tools_schemas_are_as_recorded() {
    let tools = Sandbox::new().turnbox(&["tools", "--json"]).json();
    assert_recorded("tests/snapshots/tools.json", &format!("{tools:#}\n"));
}

#[test]
fn the_declarations_are_as_recorded() {
    assert_recorded("tests/snapshots/types.txt", &Sandbox::new().turnbox(&["types"]).success());
}

fn rust_in(path: &std::path::Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) if !path.ends_with("node_modules") => {
            entries.map(|it| rust_in(&it.unwrap().path())).collect()
        }
        _ if path.extension().is_some_and(|it| it == "rs") => fs::read_to_string(path).unwrap(),
        _ => String::new(),
    }
}

#[test]
fn every_test_that_the_security_page_names_exists() {
    let sources = ["tests", "host/src", "core/src", "gate/src"]
        .map(|it| rust_in(&repository().join(it)))
        .concat();
    let page = fs::read_to_string(repository().join("docs/security.md")).unwrap();
    let cells = page.lines().filter_map(|line| line.split(" | ").nth(1));
    let names: Vec<_> = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    assert!(names.len() > 20);
    for name in names {
        let is_there =
            [format!("fn {name}("), format!(" {name}: ")].iter().any(|it| sources.contains(it));
        assert!(is_there, "{name} is gone");
    }
}
