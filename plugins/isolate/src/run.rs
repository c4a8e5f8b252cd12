//! One run, from its start to its ending.
//!
//! This is Rust rather than JavaScript because every run takes this path, and each JavaScript
//! object that it touched would be another page for the host to restore afterwards.

use rquickjs::context::EvalOptions;
use rquickjs::function::Rest;
use rquickjs::promise::MaybePromise;
use rquickjs::runtime::UserDataGuard;
use rquickjs::{CatchResultExt, CaughtError, Ctx, Function, Object, Result, Value};
use script_syntax::{Import, Script};

use crate::bindings::turnbox::host::isolate::warn;
use crate::engine::{self, Runtime};
use crate::failure::{FILE_NAME, Fault};
use crate::native;

/// The result as JSON, or why there is none.
pub type Ending = std::result::Result<String, Fault>;

/// Something thrown, which nothing in the script caught.
type Thrown<'js, T> = std::result::Result<T, CaughtError<'js>>;

fn warn_of_undone_work(script: &Script<'_>) {
    if let timers @ 1.. = native::pending_timers() {
        warn(&format!(
            "The script ended with timers or watches pending ({timers}), and they were cancelled. Await their work, or clear them."
        ));
    }
    if !script.uncalled.is_empty() {
        let names = script.uncalled.join(", ");
        warn(&format!(
            "The script declares {names}, and calls nothing. End it with a call, and return the result."
        ));
    }
}

pub struct Run<'a, 'js> {
    pub ctx: &'a Ctx<'js>,
    pub result_bytes: u32,
}

impl<'js> Run<'_, 'js> {
    /// The error is one that the runtime itself could not deal with.
    pub fn to_end(&self, script: &Script<'_>, input: Option<String>) -> Result<Ending> {
        let mut options = EvalOptions::default();
        options.strict = false;
        options.backtrace_barrier = true;
        options.filename = Some(FILE_NAME.to_owned());
        let Ok(code) = self.ctx.eval_with_options(script.code.as_str(), options) else {
            return self.runtime().uncompiled.call((self.ctx.catch(),)).map(Err);
        };

        if script.uses_regexp_statics {
            self.runtime().track_matches.call::<_, ()>(())?;
        }
        let mut result = self.result(code, &script.imports, input);
        // Every call that was started ends first, even if the script has failed.
        while native::has_calls() {
            let turned = self.turn();
            result = result.and_then(|json| turned.map(|_| json));
        }
        // A write that failed with nobody listening must not pass for a success.
        let result = result.and_then(|json| self.unhandled().map_or(Ok(json), Err));
        match result {
            Ok(json) => {
                warn_of_undone_work(script);
                Ok(Ok(json))
            }
            Err(CaughtError::Error(error)) => Err(error),
            Err(CaughtError::Exception(error)) => self.runtime().describe.call((error,)).map(Err),
            Err(CaughtError::Value(value)) => self.runtime().describe.call((value,)).map(Err),
        }
    }

    fn runtime(&self) -> UserDataGuard<'_, Runtime<'js>> {
        Runtime::of(self.ctx)
    }

    fn result(
        &self,
        code: Function<'js>,
        imports: &[Import],
        input: Option<String>,
    ) -> Thrown<'js, String> {
        for Import { specifier, offset, .. } in
            imports.iter().filter(|it| !it.specifier.starts_with("@arg/sdk"))
        {
            self.settle(
                self.runtime().import_module.call((specifier.as_str(), *offset)).catch(self.ctx)?,
            )?;
        }
        let value = self.settle(self.start(code, imports, input).catch(self.ctx)?)?;
        let json = if value.is_number() || value.is_bool() || value.is_undefined() {
            self.ctx.json_stringify(value).catch(self.ctx)?
        } else {
            let serializing = self.runtime().serialize.call((value, f64::from(self.result_bytes)));
            self.settle(serializing.catch(self.ctx)?)?.into_string()
        };
        json.map_or(Ok("null".to_owned()), |json| json.to_string().catch(self.ctx))
    }

    fn start(
        &self,
        mut code: Function<'js>,
        imports: &[Import],
        input: Option<String>,
    ) -> Result<MaybePromise<'js>> {
        let mut values = Vec::new();
        for import in imports {
            let wanted = Object::new(self.ctx.clone())?;
            wanted.set("specifier", import.specifier.as_str())?;
            wanted.set("name", import.name.as_deref())?;
            wanted.set("offset", import.offset)?;
            let value: Value = self.runtime().resolve_import.call((wanted,))?;
            values.extend(import.local.is_some().then_some(value));
        }
        if !values.is_empty() {
            code = code.call((Rest(values),))?;
        }
        if let Some(input) = input {
            self.ctx.globals().set("input", native::Json(&input))?;
        }
        code.call(())
    }

    /// Runs jobs and the event loop until `promise` has settled.
    fn settle(&self, promise: MaybePromise<'js>) -> Thrown<'js, Value<'js>> {
        self.run_jobs()?;
        loop {
            if let Some(result) = promise.result() {
                return result.catch(self.ctx);
            }
            if !self.turn()? {
                let message = "The script awaits a promise that nothing can settle: no call or timer \
                               is pending. Resolve or reject it on every path.";
                let stuck = || {
                    self.runtime()
                        .issue
                        .call(("script_error", message))
                        .map_or_else(CaughtError::Error, CaughtError::Value)
                };
                return Err(self.unhandled().unwrap_or_else(stuck));
            }
        }
    }

    fn run_jobs(&self) -> Thrown<'js, ()> {
        self.ctx.drain_jobs().map_err(|job| {
            job.into_value(self.ctx).map_or_else(CaughtError::Error, CaughtError::Value)
        })
    }

    /// Waits for one timer or call, and runs what follows from it. False if there is none.
    fn turn(&self) -> Thrown<'js, bool> {
        let has_turned = self.runtime().turn.call(()).catch(self.ctx)?;
        self.run_jobs().map(|()| has_turned)
    }

    fn unhandled(&self) -> Option<CaughtError<'js>> {
        engine::has_seen_rejection()
            .then(|| self.runtime().check_handled.call::<_, ()>(()).catch(self.ctx).err())
            .flatten()
    }
}
