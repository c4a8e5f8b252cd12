//! What a run is told once it has used all its calls.

use std::collections::BTreeMap;

use super::SdkCall;

/// What does the work of many calls of a method in one.
fn bulk_method(method: &str) -> Option<&'static str> {
    // These are a file system's, which Python has.
    match method {
        "open" => return Some("arg_sdk's fs.read_many(paths), or fs.search(query)"),
        "listdir" => return Some("arg_sdk's fs.glob(pattern)"),
        "write" => return Some(r#"arg_sdk's fs.write_many([{"path": …, "content": …}])"#),
        _ => {}
    }
    Some(match method.strip_prefix("fs.")? {
        "read" | "readFile" | "readJSON" => "fs.readMany(paths)",
        "readBytes" => {
            "fs.readMany(paths, {encoding: \"bytes\"}), or fs.stream(path) for one large file"
        }
        "write" | "writeJSON" => "fs.writeMany([{path, content}])",
        "remove" => "fs.writeMany([{path, content: null}])",
        "copy" => "fs.readMany and fs.writeMany, or fs.copy of their folder",
        "edit" => "fs.editMany([{path, old, new}])",
        "move" => "fs.moveMany([{from, to}])",
        "info" | "exists" => "fs.infoMany(paths)",
        "list" => "fs.glob(pattern) and fs.infoMany(paths)",
        "append" => "fs.append of all the text, or fs.writeMany for many files",
        "mkdir" => "fs.writeMany or fs.moveMany, which make folders themselves",
        "search" => "fs.search of a RegExp, with `include`",
        _ => return None,
    })
}

/// The method that was called most, and what to use for it.
pub(super) fn advice(calls: &[SdkCall]) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    calls.iter().for_each(|call| *counts.entry(&call.name).or_default() += 1);
    let most = counts.values().copied().max().unwrap_or_default();
    // A loop that reads and then writes has as many of each.
    let repeated = counts.into_iter().filter(|&(_, count)| count > 1 && count * 2 > most);
    let sentence = |(name, count)| match bulk_method(name) {
        Some(bulk) => format!(" It called {name} {count} times: do that in one call, with {bulk}."),
        None => format!(" It called {name} {count} times: go on in another run."),
    };
    let advice: String = repeated.map(sentence).collect();
    if advice.is_empty() { " Go on in another run.".to_owned() } else { advice }
}
