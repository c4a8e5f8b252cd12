//! Running a script, in any language: its limits, its mode and its outcome.

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::Semaphore;
use turnbox_gate::need::RunCode;
use turnbox_gate::{
    Attempt, Authority, Deadline, ErrorCode, Language, Limits, Permit, Result, clipped, error,
    fail, size,
};

use super::isolate::{Built, Failure, Isolate};
use super::{Kind, Run, Runtime, engine, other_language, share};
use crate::dispatch::{
    Actions, Dispatch, Dispatcher, Ending, Listener, Mode, Outcome, Script, ScriptError,
};
use crate::record::{Past, Recorder, Recording, Replayer};
use crate::workspace::{Content, Files, Form, Label, ReadFile, Reader, Workspace};

const JAVASCRIPT: Built = Built {
    name: "isolate",
    sha256: include_str!("../../guests/isolate.sha256"),
    wasm: || Ok(include_bytes!("../../guests/isolate.wasm").into()),
    has_files: false,
};

#[cfg(feature = "python")]
pub(super) const PYTHON: Option<&Built> = Some(&Built {
    name: "Python interpreter",
    sha256: turnbox_python::SHA256,
    wasm: || {
        let mut wasm = Vec::new();
        let mut decoder = ruzstd::decoding::StreamingDecoder::new(turnbox_python::COMPRESSED)?;
        std::io::copy(&mut decoder, &mut wasm)?;
        Ok(wasm.into())
    },
    has_files: true,
});
#[cfg(not(feature = "python"))]
pub(super) const PYTHON: Option<&Built> = None;

pub(super) const BUILT: [Option<&Built>; 2] = [Some(&JAVASCRIPT), PYTHON];

/// The declarations of Python's SDK.
#[cfg(feature = "python")]
pub const PYTHON_STUB: Option<&str> = Some(turnbox_python::STUB);
#[cfg(not(feature = "python"))]
pub const PYTHON_STUB: Option<&str> = None;

/// The failures that an isolate finds for itself.
const ISOLATES_OWN: [ErrorCode; 7] = [
    ErrorCode::BinaryFile,
    ErrorCode::BadRequest,
    ErrorCode::SyntaxError,
    ErrorCode::ScriptError,
    ErrorCode::ImportRefused,
    ErrorCode::TooLarge,
    ErrorCode::MemoryExceeded,
];

pub const MAX_MESSAGE_BYTES: usize = 8 << 10;

/// A host's means of running scripts. Nothing is compiled or reserved until the first one.
pub struct Isolates {
    runtime: Arc<Runtime>,
    javascript: Isolate,
    python: Option<Isolate>,
    slots: Semaphore,
}

impl Isolates {
    pub fn new(runtime: Arc<Runtime>) -> Self {
        let slots = Semaphore::new(engine::slots(Kind::Script, &runtime.limits) as usize);
        let shared = Arc::default();
        let isolate = |built| Isolate::new(built, runtime.clone(), Arc::clone(&shared));
        Self { javascript: isolate(&JAVASCRIPT), python: PYTHON.map(isolate), runtime, slots }
    }

    fn isolate(&self, language: Language) -> Result<&Isolate> {
        match (language, &self.python) {
            (Language::Python, Some(python)) => Ok(python),
            (Language::Python, None) => fail!(
                UnsupportedCapability,
                "This host was built without the feature `python`. Write the script in JavaScript."
            ),
            _ => Ok(&self.javascript),
        }
    }

    /// Loads the isolate ahead of the first script, which is left to report any failure.
    pub async fn warm_up(&self) {
        let _ = self.javascript.load().await;
    }

    /// `record` is where to note its calls, and any record that it is to follow first.
    pub async fn run(
        &self,
        permit: Permit<RunCode>,
        workspace: Option<Arc<Workspace>>,
        actions: Option<Arc<dyn Actions>>,
        mut script: Script,
        record: Option<(Arc<dyn Recording>, Option<Past>)>,
    ) -> Outcome {
        let (turn, listener) = (&permit.authority().clone(), script.listener.take());
        let (limits, is_staged) = (&*turn.limits, script.mode != Mode::Apply);
        let run_id = record.as_ref().map(|(recording, _)| recording.run_id().to_owned());
        let files = workspace.map(|workspace| Files::of_a_run(workspace, is_staged, run_id));
        // A saved script is something of the user's, which the model may not have seen.
        let is_unseen = script.code.as_ref().is_none_or(String::is_empty);
        if let Err(error) = read_saved(&mut script, &permit, files.as_ref()).await {
            return error.into();
        }
        let path = script.saved_at.clone();
        let language = script.language.or_else(|| Language::of_file(path.as_deref()?));
        let language = *script.language.insert(language.unwrap_or(permit.grant().language));
        let isolate = match self.isolate(language) {
            Ok(isolate) => isolate,
            Err(error) => return error.into(),
        };
        if language == Language::Python {
            // Its calls never overlap.
            files.iter().for_each(|files| files.note_branches(false));
        }
        let guest = isolate.built.sha256;
        if record.as_ref().is_none_or(|(_, past)| past.is_none()) {
            script.reports_lines = permit.grant().may_ask_for_guests();
        }
        record.iter().for_each(|(recording, _)| recording.begin(&script, guest));
        let for_calls = listener.clone();
        let dispatch = move |deadline| {
            let gate = permit.script_gate(limits.max_calls, is_staged);
            if is_unseen {
                gate.note_reading();
            }
            let live = Dispatcher::new(gate, files, actions, limits)
                .for_script(permit, path, for_calls, deadline);
            match record {
                None => Box::new(live) as Box<dyn Dispatch>,
                Some((recording, None)) => Box::new(Recorder::new(live, recording)),
                Some((recording, Some(past))) => {
                    Box::new(Replayer::new(past, Recorder::new(live, recording), guest))
                }
            }
        };
        self.run_with(isolate, turn, dispatch, listener, script).await.unwrap_or_else(Outcome::from)
    }

    /// `dispatch` is called when the script is about to start. The error says why it never did.
    async fn run_with(
        &self,
        isolate: &Isolate,
        turn: &Authority,
        dispatch: impl FnOnce(Deadline) -> Box<dyn Dispatch>,
        listener: Listener,
        Script { code, language, saved_at, input, mode, reports_lines, .. }: Script,
    ) -> Result<Outcome> {
        let (limits, code) = (&*turn.limits, code.unwrap_or_default());
        let input = input.map(|json| Box::<str>::from(json).into_string());
        let advice = "Keep data in files, and read it with fs";
        check_size("The script", code.len(), limits.source_bytes, advice)?;
        let input_bytes = input.as_ref().map_or(0, String::len);
        check_size("The input", input_bytes, limits.call_bytes, "Put it in a file")?;
        let isolate = isolate.load().await?;
        let deadline = Deadline::after(limits.deadline);
        let share = self.runtime.shares.of(turn);
        let slot = share::slot(share.as_deref(), Kind::Script, &self.slots);
        let slot = deadline.limiting(slot).await?;

        let mut run = Run::new(&self.runtime, Kind::Script, turn, dispatch(deadline));
        (run.logs.listener, run.clock.deadline) = (listener, deadline);
        run.draft = (mode != Mode::Apply).then(Arc::default);
        let (mut run, ended) =
            isolate.evaluate(run, &code, input.as_ref(), reports_lines, limits).await;
        drop((slot, input));
        let is_paused = ended.as_ref().is_err_and(|it| it.code == ErrorCode::ApprovalPending);
        let closed = if is_paused { Ok(()) } else { run.close_files(ended.is_ok()).await };
        let ended = match (ended, closed) {
            // The script's own failure says more, unless the run is now waiting for a person.
            (Ok(Err(failure)), Err(error)) if error.code != ErrorCode::ApprovalPending => {
                run.warn(&error.message);
                Ok(Err(failure))
            }
            (ended, closed) => closed.and(ended),
        };
        let value = ended.map_err(ScriptError::from).and_then(|ended| match ended {
            Ok(json) => Ok(parse_result(&json, limits)?),
            Err(failure) => {
                let mut error = reported(failure, &run, saved_at.as_deref());
                other_language::explain(&mut error, &code, language.unwrap_or_default());
                Err(error)
            }
        });
        let mode = if value.is_ok() { mode } else { Mode::Apply };
        let Ending { calls, changes, run_id, warnings, diff, error } = run.end(mode).await;
        run.warnings.extend(warnings);
        let (value, error) =
            match value.and_then(|value| error.map_or(Ok(value), |it| Err(it.into()))) {
                Ok(value) => (value, None),
                Err(error) => (Value::Null, Some(error)),
            };
        Ok(Outcome {
            ok: error.is_none(),
            value,
            error,
            duration_ms: run.clock.elapsed().as_micros() as f64 / 1000.0,
            logs: run.logs.entries,
            calls,
            changes,
            run_id,
            diff,
            images: run.images,
            warnings: run.warnings,
            notice: None,
        })
    }
}

/// Puts the code in a script that names a file.
async fn read_saved(
    script: &mut Script,
    permit: &Permit<RunCode>,
    files: Option<&Files>,
) -> Result<()> {
    // Models often send an empty string for a field that they mean to leave out.
    let path = match (script.path.take().filter(|path| !path.is_empty()), script.code.as_deref()) {
        (None, Some(_)) => return Ok(()),
        (Some(path), None | Some("")) => path,
        (None, None) => fail!(BadRequest, "Give `code`, or the `path` of a saved script."),
        (Some(_), Some(_)) => fail!(BadRequest, "Give `code` or `path`, and not both."),
    };
    let permit = permit.script_gate(0, false).permit_code(Attempt::new("run_code", &path))?;
    let read = |reader: &Reader<'_>, path: &str| reader.file(path, Form::Text, &Label::default());
    if let ReadFile { path, content: Content::Text(code), .. } =
        Files::required(files)?.read_one(permit, path, read).await?
    {
        (script.code, script.saved_at) = (Some(code), Some(path));
    }
    Ok(())
}

pub fn check_size(what: &str, bytes: usize, limit: usize, next: &str) -> Result<()> {
    if bytes > limit {
        fail!(TooLarge, "{what} is {bytes} bytes, over the limit of {}. {next}.", size(limit));
    }
    Ok(())
}

fn parse_result(json: &str, limits: &Limits) -> Result<Value> {
    let advice = "Return a summary, or write it to a file";
    check_size("The result", json.len(), limits.result_bytes, advice)?;
    serde_json::from_str(json).map_err(|cause| {
        error!(ScriptError, "The result is not JSON: {cause}. Leave built-ins as they are.")
    })
}

fn reported(failure: Failure, run: &Run, path: Option<&str>) -> ScriptError {
    let Failure { code, message, position, stack } = failure;
    let named =
        |stack: String| stack.replace("(script:", &format!("({}:", path.unwrap_or("script")));
    ScriptError {
        code: run.trusted_code(&code, &ISOLATES_OWN).unwrap_or(ErrorCode::ScriptError),
        message: clipped(&message, MAX_MESSAGE_BYTES).into_owned(),
        line: position.map(|at| at.line),
        column: position.map(|at| at.column),
        stack: stack.map(|stack| clipped(&named(stack), MAX_MESSAGE_BYTES).into_owned()),
        approval_id: None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_key_of_each_language_is_its_hash() {
        for built in PYTHON.into_iter().chain([&JAVASCRIPT]) {
            assert_eq!(crate::store::hash(&(built.wasm)().unwrap()), built.sha256);
        }
    }
}
