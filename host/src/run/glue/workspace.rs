//! The interface `workspace`.

use turnbox_core::dispatch::{Applied, Call, FileOrError, List, Update};
use turnbox_core::workspace::{
    Content, Event, Form, Hit, Info, InfoKind, Label, Precondition, ReadFile, Touched,
};
use wasmtime::component::Resource;

use super::bindings::turnbox::host::workspace as wit;
use super::{Answer, PluginRun, converted};

/// The resource's own number is the dispatcher's id for it.
pub struct WatcherId;

/// Plugins state no encoding.
const UNSTATED: Label = Label(None);

impl wit::Host for PluginRun {
    forward! {
        read(path: String) -> String = Read { path, encoding: UNSTATED };
        read_json(path: String) -> String = ReadJson { path, encoding: UNSTATED }, |it| it.json;
        read_bytes(path: String) -> Vec<u8> = ReadBytes { path }, |it| match it {
            Content::Bytes(bytes) => bytes,
            Content::Text(text) => text.into(),
        };
        read_file(path: String, form: wit::Form) -> wit::File =
            ReadFile { path, form: form.into(), encoding: UNSTATED };
        read_many(paths: Vec<String>, form: wit::Form) -> Vec<Result<wit::File, wit::Error>> =
            ReadMany { paths: List(paths), form: form.into(), encoding: UNSTATED },
            |files| files.into_iter().map(file_or_error).collect::<Vec<_>>();
        list(path: String) -> Vec<wit::Entry> = List { path }, |it| converted(it);
        info(path: String) -> Option<wit::Entry> = Info { path }, |it| it.map(Into::into);
        exists(path: String) -> bool = Exists { path };
        glob(pattern: String, cwd: Option<String>, exclude: Vec<String>) -> Vec<String> =
            Glob { pattern, cwd, exclude: List(exclude) };
        search(query: wit::Query) -> Vec<wit::Hit> = Search {
            pattern: query.pattern,
            path: query.path,
            include: List(query.include),
            is_regex: query.regex,
            is_case_sensitive: query.case_sensitive,
            encoding: UNSTATED,
        }, |it| converted(it);
        write(path: String, content: wit::Content, expect: wit::Precondition) -> wit::Change =
            Write { path, content: content.into(), expect: expect.into(), encoding: UNSTATED, mode: None };
        write_json(path: String, json: String, expect: wit::Precondition) -> wit::Change =
            WriteJson { path, json, expect: expect.into(), encoding: UNSTATED };
        write_many(updates: Vec<wit::Update>) -> wit::Change =
            WriteMany { updates: List(converted(updates)) };
        edit(
            path: String, old_text: String, new_text: String, replace_all: bool, revision: Option<String>
        ) -> wit::Edited = Edit { path, old_text, new_text, replace_all, revision, encoding: UNSTATED },
            |it| wit::Edited { change: it.change.into(), replacements: it.replacements };
        apply_patch(patch: String) -> wit::Change = ApplyPatch { patch };
        mkdir(path: String) -> wit::Change = Mkdir { path };
        move_(from: String, to: String, overwrite: bool) -> wit::Change = Move { from, to, overwrite };
        copy(from: String, to: String, overwrite: bool) -> wit::Change = Copy { from, to, overwrite };
        remove(path: String, recursive: bool) -> wit::Change = Remove { path, recursive };
        watch(path: String) -> Resource<WatcherId> = Watch { path }, |id| Resource::new_own(id.try_into()?);
    }
}

impl wit::HostWatcher for PluginRun {
    forward! {
        poll(id: Resource<WatcherId>) -> Vec<wit::Event> = Poll { watcher: id.rep() as usize },
            |it| converted(it);
    }

    async fn drop(&mut self, _: Resource<WatcherId>) -> wasmtime::Result<()> {
        Ok(())
    }
}

fn file_or_error(file: FileOrError) -> Result<wit::File, wit::Error> {
    match file {
        FileOrError::File(file) => Ok(file.into()),
        FileOrError::Error { error } => Err(error.into()),
    }
}

convert! {
    Hit => wit::Hit, |Hit { path, line, text, .. }| Self { path, line, text };
    Event => wit::Event, |Event { kind, path }| Self { kind, path };
    Touched => wit::Touched, |Touched { path, revision }| Self { path, revision };
    Applied => wit::Change, |it| Self { id: it.change_id, paths: converted(it.files) };
    Info => wit::Entry, |Info { name, path, kind, size, modified }| {
        Self { name, path, is_folder: kind == InfoKind::Folder, size, modified }
    };
    ReadFile => wit::File, |ReadFile { path, content, size, revision }| {
        Self { path, content: content.into(), size, revision }
    };
    Content => wit::Content, |content| match content {
        Content::Text(text) => Self::Text(text),
        Content::Bytes(bytes) => Self::Bytes(bytes),
    };
    wit::Content => Content, |content| match content {
        wit::Content::Text(text) => Self::Text(text),
        wit::Content::Bytes(bytes) => Self::Bytes(bytes),
    };
    wit::Form => Form, |form| if form == wit::Form::Text { Self::Text } else { Self::Bytes };
    wit::Precondition => Precondition, |expect| match expect {
        wit::Precondition::Any => Self::Any,
        wit::Precondition::Absent => Self::Absent,
        wit::Precondition::Revision(revision) => Self::Revision(revision),
    };
    wit::Update => Update, |wit::Update { path, content, expect }| {
        Self { path, content: content.map(Into::into), expect: expect.into(), encoding: UNSTATED, mode: None }
    };
}
