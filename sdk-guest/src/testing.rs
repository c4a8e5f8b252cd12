//! A stand-in for the host, so that `cargo test` can call tools as plain functions.
//!
//! Each thread, and so each test, starts with an empty workspace in memory. It checks no grant,
//! and its text is UTF-8. `search`, `apply_patch`, `mkdir`, `rename`, `copy`, `remove_all` and
//! commands need a real host, and give `unsupported_capability` here. `std::fs` is the machine's own.
//! `turnbox plugin test` has the real host.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde_json::Value;

use crate::http::{Request, Response};
use crate::workspace::Entry;
use crate::{Error, Result};

type Action = Rc<dyn Fn(Value) -> Result<Value>>;
type Server = Rc<dyn Fn(Request) -> Result<Response>>;

thread_local! {
    static FILES: RefCell<BTreeMap<String, Vec<u8>>> = RefCell::default();
    static CONFIG: RefCell<BTreeMap<String, String>> = RefCell::default();
    static SERVER: RefCell<Option<Server>> = RefCell::default();
    static STORE: RefCell<BTreeMap<String, String>> = RefCell::default();
    static ACTIONS: RefCell<BTreeMap<String, Action>> = RefCell::default();
}

/// Puts a file in this test's workspace. Read it back with [`crate::workspace`].
pub fn put(path: &str, content: impl Into<Vec<u8>>) {
    FILES.with_borrow_mut(|files| files.insert(tidy(path), content.into()));
}

/// Makes [`actions::run`](crate::actions::run) answer `id` with `run`, in this test.
pub fn action(id: &str, run: impl Fn(Value) -> Result<Value> + 'static) {
    ACTIONS.with_borrow_mut(|actions| actions.insert(id.to_owned(), Rc::new(run)));
}

/// Has `answer` answer this test's HTTP requests.
pub fn respond(answer: impl Fn(Request) -> Result<Response> + 'static) {
    SERVER.set(Some(Rc::new(answer)));
}

/// Sets what [`config`](crate::config) gives, in this test.
pub fn configure(key: &str, value: &str) {
    CONFIG.with_borrow_mut(|all| all.insert(key.to_owned(), value.to_owned()));
}

pub(crate) fn config(key: &str) -> Option<String> {
    CONFIG.with_borrow(|all| all.get(key).cloned())
}

pub(crate) fn fetch(request: Request) -> Result<Response> {
    let lacking = || Error::new("unavailable", "Nothing answers requests. Use testing::respond.");
    SERVER.with_borrow(Clone::clone).ok_or_else(lacking)?(request)
}

pub(crate) fn with_store<T>(body: impl FnOnce(&mut BTreeMap<String, String>) -> T) -> Result<T> {
    Ok(STORE.with_borrow_mut(body))
}

fn tidy(path: &str) -> String {
    path.split('/').filter(|part| !["", "."].contains(part)).collect::<Vec<_>>().join("/")
}

fn missing(path: &str) -> Error {
    Error::new("not_found", format!("{path} does not exist. Add it with testing::put."))
}

pub(crate) fn needs_a_host() -> Error {
    Error::new(
        "unsupported_capability",
        "This needs a real host. Test it with `turnbox plugin test`.",
    )
}

pub(crate) fn run_action(id: &str, input: &str) -> Result<String> {
    let action = ACTIONS.with_borrow(|actions| actions.get(id).cloned()).ok_or_else(|| {
        Error::new("not_found", format!("There is no Action `{id}`. Add it with testing::action."))
    })?;
    Ok(action(serde_json::from_str(input)?)?.to_string())
}

pub(crate) fn read_bytes(path: &str) -> Result<Vec<u8>> {
    FILES.with_borrow(|files| files.get(&tidy(path)).cloned()).ok_or_else(|| missing(path))
}

pub(crate) fn read(path: &str) -> Result<String> {
    let text = String::from_utf8(read_bytes(path)?).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| Error::new("binary_file", format!("{path} is not text.")))?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(&text).to_owned())
}

/// The names in a folder.
fn children(folder: &str) -> BTreeSet<String> {
    let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
    FILES.with_borrow(|files| {
        let inside = files.keys().filter_map(|path| path.strip_prefix(&prefix));
        inside.filter_map(|rest| rest.split('/').next()).map(Into::into).collect()
    })
}

pub(crate) fn info(path: &str) -> Option<Entry> {
    let path = tidy(path);
    let size = FILES.with_borrow(|files| files.get(&path).map(|bytes| bytes.len() as u64));
    (size.is_some() || path.is_empty() || !children(&path).is_empty()).then(|| Entry {
        name: path.rsplit('/').next().unwrap_or_default().to_owned(),
        path,
        is_folder: size.is_none(),
        size: size.unwrap_or(0),
        modified: "1970-01-01T00:00:00Z".to_owned(),
    })
}

pub(crate) fn list(path: &str) -> Result<Vec<Entry>> {
    let folder = info(path).ok_or_else(|| missing(path))?.path;
    Ok(children(&folder).iter().filter_map(|name| info(&format!("{folder}/{name}"))).collect())
}

pub(crate) fn glob(pattern: &str) -> Result<Vec<String>> {
    let glob = globset::GlobBuilder::new(&tidy(pattern)).literal_separator(true).build();
    let glob = glob.map_err(|problem| Error::bad_request(problem.to_string()))?.compile_matcher();
    Ok(FILES
        .with_borrow(|files| files.keys().filter(|path| glob.is_match(path)).cloned().collect()))
}

pub(crate) fn write(path: &str, bytes: &[u8]) -> Result<()> {
    if info(path).is_some_and(|entry| entry.is_folder) {
        return Err(Error::bad_request(format!("{path} is a folder.")));
    }
    put(path, bytes);
    Ok(())
}

pub(crate) fn edit(path: &str, old: &str, new: &str) -> Result<()> {
    let text = read(path)?;
    match text.matches(old).count() {
        1 => write(path, text.replace(old, new).as_bytes()),
        places => Err(Error::new("conflict", format!("The text is in {places} places in {path}."))),
    }
}

pub(crate) fn remove(path: &str) -> Result<()> {
    FILES.with_borrow_mut(|files| files.remove(&tidy(path))).map(drop).ok_or_else(|| missing(path))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{actions, workspace};

    #[test]
    fn files_imply_their_folders() -> Result<()> {
        workspace::write_many([("./src/a.rs", "one"), ("src/deep/b.rs", ""), ("c.md", "")])?;
        let listed = workspace::list("src")?.into_iter().map(|entry| (entry.path, entry.is_folder));
        assert!(listed.eq([("src/a.rs".into(), false), ("src/deep".into(), true)]));
        assert_eq!(workspace::glob("src/*.rs")?, ["src/a.rs"]);
        workspace::edit("src/a.rs", "ne", "ld")?;
        assert_eq!(workspace::read("src/a.rs")?, "old");
        workspace::remove("src/deep/b.rs")?;
        assert!(!workspace::exists("src/deep")?);
        Ok(())
    }

    #[test]
    fn failures_have_the_hosts_codes() {
        put("image", [0, 255]);
        let errors = [
            workspace::read("none").unwrap_err(),
            workspace::read("image").unwrap_err(),
            workspace::apply_patch("").unwrap_err(),
            "x".parse::<u8>().unwrap_err().into(),
            Box::<dyn std::error::Error>::from("boxed").into(),
        ];
        let codes =
            ["not_found", "binary_file", "unsupported_capability", "plugin_error", "plugin_error"];
        assert_eq!(errors.each_ref().map(Error::code), codes);
    }

    #[test]
    fn an_action_can_be_stood_in_for() {
        action("double", |input| Ok(json!([input, input])));
        assert_eq!(actions::run("double", &7), Ok([7, 7]));
    }
}
