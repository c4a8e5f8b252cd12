//! The WIT `workspace` interface.

use std::cell::RefCell;

use rquickjs::{Ctx, FromJs, IntoJs, Object, Result, Value};

use super::convert::{Bytes, Nullable, Reply, Settled};
use crate::bindings::turnbox::host::workspace::{self as host, *};

thread_local! {
    /// Scripts hold indices into this. The call budget bounds its length.
    static WATCHERS: RefCell<Vec<Watcher>> = const { RefCell::new(Vec::new()) };
}

pub fn object<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    functions!(ctx, {
        "read" => |path: String| Reply(host::read(&path)),
        "readJson" => |path: String| Reply(host::read_json(&path)),
        "readBytes" => |path: String| Reply(host::read_bytes(&path).map(Bytes)),
        "readFile" => |path: String, form| Reply(host::read_file(&path, form)),
        "readMany" => |paths: Vec<String>, form| {
            let settled = |files: Vec<_>| files.into_iter().map(Settled).collect::<Vec<_>>();
            Reply(host::read_many(&paths, form).map(settled))
        },
        "list" => |path: String| Reply(host::list(&path)),
        "info" => |path: String| Reply(host::info(&path).map(Nullable)),
        "exists" => |path: String| Reply(host::exists(&path)),
        "glob" => |pattern: String, cwd: Option<String>, exclude: Vec<String>| {
            Reply(host::glob(&pattern, cwd.as_deref(), &exclude))
        },
        "search" => |pattern, path, include, regex, case_sensitive| {
            Reply(host::search(&Query { pattern, path, include, regex, case_sensitive }))
        },
        "write" => |path: String, content, expect| Reply(host::write(&path, &content, &expect)),
        "writeJson" => |path: String, json: String, expect| {
            Reply(host::write_json(&path, &json, &expect))
        },
        "writeMany" => |updates: Vec<Update>| Reply(host::write_many(&updates)),
        "edit" => |path: String, old: String, new: String, all, revision: Option<String>| {
            Reply(host::edit(&path, &old, &new, all, revision.as_deref()))
        },
        "applyPatch" => |patch: String| Reply(host::apply_patch(&patch)),
        "mkdir" => |path: String| Reply(host::mkdir(&path)),
        "move" => |from: String, to: String, overwrite| Reply(host::move_(&from, &to, overwrite)),
        "copy" => |from: String, to: String, overwrite| Reply(host::copy(&from, &to, overwrite)),
        "remove" => |path: String, recursive| Reply(host::remove(&path, recursive)),
        "watch" => |path: String| Reply(host::watch(&path).map(keep)),
        "poll" => |index: usize| Reply(WATCHERS.with_borrow(|watchers| watchers[index].poll())),
    })
}

fn keep(watcher: Watcher) -> usize {
    WATCHERS.with_borrow_mut(|watchers| {
        watchers.push(watcher);
        watchers.len() - 1
    })
}

record!(File, |file| {
    "path" => file.path,
    "content" => file.content,
    "size" => file.size,
    "revision" => file.revision,
});
record!(Entry, |entry| {
    "name" => entry.name,
    "path" => entry.path,
    "type" => if entry.is_folder { "folder" } else { "file" },
    "size" => entry.size,
    "modified" => entry.modified,
});
record!(Hit, |hit| { "path" => hit.path, "line" => hit.line, "text" => hit.text });
record!(Touched, |touched| { "path" => touched.path, "revision" => Nullable(touched.revision) });
record!(Change, |change| { "id" => Nullable(change.id), "paths" => change.paths });
record!(Edited, |edited| { "change" => edited.change, "replacements" => edited.replacements });
record!(Event, |event| { "type" => event.kind, "path" => event.path });

impl<'js> IntoJs<'js> for Content {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        match self {
            Self::Text(text) => text.into_js(ctx),
            Self::Bytes(bytes) => Bytes(bytes).into_js(ctx),
        }
    }
}

impl<'js> FromJs<'js> for Content {
    fn from_js(_: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        Ok(if value.is_string() {
            Self::Text(value.get()?)
        } else {
            Self::Bytes(value.get::<Bytes>()?.0)
        })
    }
}

impl<'js> FromJs<'js> for Form {
    fn from_js(_: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        Ok(if value.get::<String>()? == "text" { Self::Text } else { Self::Bytes })
    }
}

/// A revision, `null` for a file that must be absent, or `undefined` for any.
impl<'js> FromJs<'js> for Precondition {
    fn from_js(_: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let otherwise = if value.is_null() { Self::Absent } else { Self::Any };
        Ok(value.get::<Option<String>>()?.map_or(otherwise, Self::Revision))
    }
}

impl<'js> FromJs<'js> for Update {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let update = Object::from_js(ctx, value)?;
        Ok(Self {
            path: update.get("path")?,
            content: update.get("content")?,
            expect: update.get("expect")?,
        })
    }
}
