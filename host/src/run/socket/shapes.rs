//! Requests and answers as JSON, in the shapes of the SDK's bridge (`bridge.d.ts`).

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::run::glue::bindings::turnbox::host::{actions, shell, turn, types, workspace};

#[derive(Deserialize)]
#[serde(tag = "call", content = "args", rename_all = "camelCase")]
pub enum Call {
    Read((String,)),
    ReadJson((String,)),
    ReadBytes((String,)),
    ReadFile(String, Form),
    ReadMany(Vec<String>, Form),
    List((String,)),
    Info((String,)),
    Exists((String,)),
    Glob(String, Option<String>, Vec<String>),
    Search(String, Option<String>, Vec<String>, bool, bool),
    Write(String, Content, Precondition),
    WriteJson(String, String, Precondition),
    WriteMany((Vec<Update>,)),
    Edit(String, String, String, bool, Option<String>),
    ApplyPatch((String,)),
    Mkdir((String,)),
    Move(String, String, bool),
    Copy(String, String, bool),
    Remove(String, bool),
    Watch((String,)),
    Poll((u32,)),
    ListActions((Option<String>,)),
    Schema((String,)),
    Describe((String,)),
    Run(String, String),
    RunBatch(Vec<String>, Vec<String>),
    GetRun((String,)),
    ListRuns([(); 0]),
    Tool(String, String),
    Command(String, Option<String>, Option<f64>, Option<String>),
    Principal([(); 0]),
    Misused(String, String),
    Unsupported((String,)),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Form {
    Text,
    Bytes,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Content {
    Text(String),
    Bytes {
        #[serde(deserialize_with = "from_base64")]
        base64: Vec<u8>,
    },
}

fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    STANDARD.decode(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Precondition {
    Any,
    Absent,
    Revision(String),
}

#[derive(Deserialize)]
pub struct Update {
    path: String,
    content: Option<Content>,
    expect: Precondition,
}

impl From<Form> for workspace::Form {
    fn from(form: Form) -> Self {
        match form {
            Form::Text => Self::Text,
            Form::Bytes => Self::Bytes,
        }
    }
}

impl From<Content> for workspace::Content {
    fn from(content: Content) -> Self {
        match content {
            Content::Text(text) => Self::Text(text),
            Content::Bytes { base64 } => Self::Bytes(base64),
        }
    }
}

impl From<Precondition> for workspace::Precondition {
    fn from(expect: Precondition) -> Self {
        match expect {
            Precondition::Any => Self::Any,
            Precondition::Absent => Self::Absent,
            Precondition::Revision(revision) => Self::Revision(revision),
        }
    }
}

impl From<Update> for workspace::Update {
    fn from(Update { path, content, expect }: Update) -> Self {
        Self { path, content: content.map(Into::into), expect: expect.into() }
    }
}

pub struct Bytes(pub Vec<u8>);

pub trait ToJson {
    fn to_json(self) -> Value;
}

impl<T: ToJson> ToJson for Vec<T> {
    fn to_json(self) -> Value {
        self.into_iter().map(T::to_json).collect()
    }
}

impl<T: ToJson> ToJson for Option<T> {
    fn to_json(self) -> Value {
        self.map_or(Value::Null, T::to_json)
    }
}

macro_rules! shapes {
    ($($type:ty => |$this:ident| $json:expr;)*) => {$(
        impl ToJson for $type {
            fn to_json(self) -> Value {
                let $this = self;
                $json
            }
        }
    )*};
}

shapes! {
    String => |text| text.into();
    bool => |flag| flag.into();
    u32 => |number| number.into();
    Bytes => |bytes| json!({ "base64": STANDARD.encode(bytes.0) });
    types::Error => |error| json!({ "code": error.code, "message": error.message });
    turn::Identity => |who| json!({ "kind": who.kind, "id": who.id, "name": who.name });

    workspace::Content => |content| match content {
        workspace::Content::Text(text) => text.into(),
        workspace::Content::Bytes(bytes) => Bytes(bytes).to_json(),
    };
    workspace::File => |file| json!({
        "path": file.path, "content": file.content.to_json(), "size": file.size, "revision": file.revision,
    });
    Result<workspace::File, types::Error> => |file| {
        file.map_or_else(|error| json!({ "error": error.to_json() }), ToJson::to_json)
    };
    workspace::Entry => |entry| json!({
        "name": entry.name,
        "path": entry.path,
        "type": if entry.is_folder { "folder" } else { "file" },
        "size": entry.size,
        "modified": entry.modified,
    });
    workspace::Hit => |hit| json!({ "path": hit.path, "line": hit.line, "text": hit.text });
    workspace::Touched => |touched| json!({ "path": touched.path, "revision": touched.revision });
    workspace::Change => |change| json!({ "id": change.id, "paths": change.paths.to_json() });
    workspace::Edited => |edit| json!({ "change": edit.change.to_json(), "replacements": edit.replacements });
    workspace::Event => |event| json!({ "type": event.kind, "path": event.path });

    actions::Summary => |action| json!({ "id": action.id, "description": action.description, "scope": action.scope });
    actions::Details => |action| json!({
        "summary": action.summary.to_json(), "inputSchema": action.input_schema, "outputSchema": action.output_schema,
    });
    // The output stays text, for the client to parse.
    actions::Receipt => |receipt| json!({
        "status": if receipt.output.is_ok() { "succeeded" } else { "failed" },
        "runId": receipt.run_id,
        "actionId": receipt.action_id,
        "output": receipt.output.as_ref().map_or("null", String::as_str),
        "error": receipt.output.err().to_json(),
    });
    shell::Outcome => |outcome| json!({
        "status": outcome.status,
        "exit_code": outcome.exit_code,
        "timed_out": outcome.timed_out,
        "stdout": outcome.stdout,
        "stderr": outcome.stderr,
        "truncated": outcome.truncated,
        "duration_ms": outcome.duration_ms,
    });
}
