//! The one declaration of each call. Its encodings and the SDK's `calls.d.ts` are made from it.

use std::any::Any;

use schemars::{Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::values::{List, Never};
use super::{
    Applied, Details, Edited, Ending, FileOrError, Identity, Json, Mode, Outcome, Progress,
    Receipt, Replacement, Request, Script, Summary, Update,
};
use crate::workspace::{
    Content, Event, Form, Hit, Info, Kind, Label, Lookup, Precondition, ReadFile,
};

/// A call's name, its parameters, and its answer.
type Signature = (&'static str, Vec<(&'static str, Schema)>, Schema);

macro_rules! calls {
    (
        guests {$(
            $(#[$doc:meta])*
            $name:literal $variant:ident($($field:ident: $type:ty),*) -> $answer:ty;
        )*}
        host {$(
            $(#[$own_doc:meta])*
            $own_name:literal $own:ident($($own_field:ident: $own_type:ty),*) -> $own_answer:ty;
        )*}
    ) => {
        /// A guest sends `{name: [arguments]}`, as MessagePack or as JSON.
        #[derive(Serialize, Deserialize)]
        pub enum Call {
            $($(#[$doc])* #[serde(rename = $name)] $variant { $($field: $type),* },)*
            $($(#[$own_doc])* #[serde(rename = $own_name, skip_deserializing)] $own { $($own_field: $own_type),* },)*
        }

        #[derive(Serialize, Deserialize)]
        pub enum Answer {
            $($variant($answer),)*
            $($own($own_answer),)*
        }

        impl Call {
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$variant { .. } => $name,)*
                    $(Self::$own { .. } => $own_name,)*
                }
            }

            /// Those of its arguments that are strings.
            pub(super) fn texts(&self) -> impl Iterator<Item = &String> {
                let arguments: Vec<&dyn Any> = match self {
                    $(Self::$variant { $($field),* } => vec![$($field),*],)*
                    $(Self::$own { $($own_field),* } => vec![$($own_field),*],)*
                };
                arguments.into_iter().filter_map(|argument| argument.downcast_ref())
            }
        }

        /// Those that a guest can make.
        pub fn signatures(schemas: &mut SchemaGenerator) -> Vec<Signature> {
            vec![$((
                $name,
                vec![$((stringify!($field), schemas.subschema_for::<$type>())),*],
                schemas.subschema_for::<$answer>(),
            )),*]
        }
    };
}

impl Call {
    /// Stands for a request that cannot be decoded, which costs a call like any other.
    pub fn unreadable(cause: &impl ToString) -> Self {
        Self::Misused { method: "request".to_owned(), problem: cause.to_string() }
    }
}

calls! {
    guests {
        "fs.read" Read(path: String, encoding: Label) -> String;
        "fs.readJSON" ReadJson(path: String, encoding: Label) -> Json;
        "fs.readBytes" ReadBytes(path: String) -> Content;
        /// A negative offset counts from the end.
        "fs.readPart" ReadPart(path: String, offset: i64, length: Option<u64>) -> Content;
        "fs.stream" Stream(path: String) -> usize;
        "fs.readFile" ReadFile(path: String, form: Form, encoding: Label) -> ReadFile;
        "fs.readMany" ReadMany(paths: List<String>, form: Form, encoding: Label) -> Vec<FileOrError>;
        "fs.list" List(path: String) -> Vec<Info>;
        "fs.info" Info(path: String) -> Option<Info>;
        "fs.infoMany" InfoMany(paths: List<String>) -> Vec<Option<Info>>;
        "fs.exists" Exists(path: String) -> bool;
        "fs.glob" Glob(pattern: String, cwd: Option<String>, exclude: List<String>) -> Vec<String>;
        "fs.search" Search(pattern: String, path: Option<String>, include: List<String>, is_regex: bool, is_case_sensitive: bool, encoding: Label) -> Vec<Hit>;
        "fs.write" Write(path: String, content: Content, expect: Precondition, encoding: Label, mode: Option<u32>) -> Applied;
        "fs.append" Append(path: String, content: Content, encoding: Label) -> Applied;
        "fs.writeJSON" WriteJson(path: String, json: String, expect: Precondition, encoding: Label) -> Applied;
        "fs.editJSON" EditJson(path: String, pointer: String, json: String, expect: Precondition, encoding: Label) -> Applied;
        "fs.writeMany" WriteMany(updates: List<Update>) -> Applied;
        "fs.edit" Edit(path: String, old_text: String, new_text: String, replace_all: bool, revision: Option<String>, encoding: Label) -> Edited;
        "fs.editMany" EditMany(edits: List<Replacement>) -> Edited;
        "fs.applyPatch" ApplyPatch(patch: String) -> Applied;
        "fs.mkdir" Mkdir(path: String) -> Applied;
        "fs.move" Move(from: String, to: String, overwrite: bool) -> Applied;
        "fs.moveMany" MoveMany(moves: List<(String, String, bool)>) -> Applied;
        "fs.copy" Copy(from: String, to: String, overwrite: bool) -> Applied;
        "fs.remove" Remove(path: String, recursive: bool) -> Applied;
        "fs.watch" Watch(path: String) -> usize;

        "actions.list" ListActions(query: Option<String>) -> Vec<Summary>;
        "actions.schema" Schema(id: String) -> Json;
        "actions.describe" Describe(id: String) -> Details;
        "actions.run" Run(id: String, input: String) -> Progress;
        "actions.runBatch" RunBatch(requests: List<Request>) -> Vec<Progress>;
        "actions.getRun" GetRun(run_id: String) -> Receipt;
        "actions.listRuns" ListRuns() -> Vec<Receipt>;
        "auth.principal" Principal() -> Identity;
        /// Starts the tool that stands behind an SDK method, such as `code.run`.
        "method" Method(method: String, input: String) -> Progress;
        /// Counts an SDK method whose arguments were of the wrong type, and fails.
        "misused" Misused(method: String, problem: String) -> Never;
        /// Counts an SDK method that no host offers, and fails.
        "unsupported" Unsupported(method: String) -> Never;

        // The rest cost no call of the budget.
        "poll" Poll(watcher: usize) -> Vec<Event>;
        /// The next piece of a stream; an empty one at its end.
        "nextChunk" NextChunk(stream: usize) -> Content;
        /// The path of the module that `importer`, or else the script, means.
        "findModule" FindModule(specifier: String, importer: Option<String>, is_require: bool) -> String;
        /// What Python could import from a folder: its `.py` files, and its folders, which end with `/`.
        "listModules" ListModules(folder: String) -> Vec<String>;
        "readModule" ReadModule(path: String) -> String;
        /// Where in the workspace the script is saved, if it is.
        "scriptPath" ScriptPath() -> Option<String>;
        /// Sleeps until one of `pending` has ended or the time is up, and gives those that have.
        "wait" Wait(pending: List<u32>, timeout_ms: Option<f64>) -> Vec<u32>;
        "finish" Finish(pending: u32) -> Receipt;
        "cancel" Cancel(pending: u32) -> ();
        /// Says whether the script has other branches under way than the one that calls next.
        "branches" Branches(has_others: bool) -> ();
        /// Says which line of the script makes the next call, for a person who may be asked about it.
        "line" Line(line: Option<(u32, String)>) -> ();
        /// Microseconds since the Unix epoch.
        "now" Now() -> u64;
        /// Milliseconds since the run began.
        "elapsed" Elapsed() -> f64;
        /// Up to 65,536 bytes from the system's secure generator.
        "random" Random(count: u32) -> Content;
        /// The turn's locale, as a tag.
        "locale" Locale() -> String;
        /// How many milliseconds a zone's clocks are ahead of UTC at `time`. With no name, the zone is the turn's.
        "zoneOffset" ZoneOffset(zone: Option<String>, time: f64) -> i32;
        /// A zone's IANA name, and its abbreviation at `time`. Null if it is unknown.
        "zoneNames" ZoneNames(zone: Option<String>, time: f64) -> Option<(String, String)>;
    }
    host {
        /// A direct call of a tool.
        "tool" Tool(name: String, input: String) -> Json;
        "run_code" RunCode(script: Script) -> Box<Outcome>;

        // A guest's file system makes these.
        "open" Open(path: String) -> ByteBuf;
        "open" OpenLarge(path: String) -> usize;
        "listdir" Entries(path: String) -> Vec<(String, Kind)>;
        "write" Save(path: String, content: Content, expect: Precondition, mode: Option<u32>) -> Applied;
        "write" SaveMore(path: String, content: Content) -> Applied;
        "chmod" SetMode(path: String, mode: u32) -> Applied;
        // And these, which cost no call.
        /// Fails, and is counted, if a write of this path would be refused.
        "write" ForeseeWrite(path: String) -> ();
        "stat" LookUp(path: String, follows: bool) -> Lookup;
        "readlink" LinkTarget(path: String) -> Option<String>;
        "isEmpty" IsEmpty(path: String) -> bool;
        "readAt" ReadAt(stream: usize, offset: u64, length: u64) -> ByteBuf;
        "close" CloseLarge(stream: usize) -> ();
        /// The workspace's absolute paths, without their first slash.
        "locations" Locations() -> Vec<String>;

        /// Commits or previews the run's draft, and gives what the run did.
        "end" End(mode: Mode) -> Ending;
    }
}
