//! The Python guest, for the plugins that are written in Python.

use std::sync::Arc;

use turnbox_gate::{Limits, Result, error};
use wasmtime::Engine;

use super::isolate::{Failure, Isolate};
use super::scripts::PYTHON;
use super::{Run, Runtime, Ticker};

pub struct Interpreter(Option<Isolate>);

impl Interpreter {
    /// Its instances come from the pool of `engine`. Nothing is compiled until the first.
    pub fn new(runtime: &Arc<Runtime>, engine: (Engine, Arc<Ticker>)) -> Self {
        Self(PYTHON.map(|built| Isolate::new(built, runtime.clone(), Arc::new(Ok(engine).into()))))
    }

    fn isolate(&self) -> Result<&Isolate> {
        self.0.as_ref().ok_or_else(|| {
            error!(
                UnsupportedCapability,
                "That plugin is in Python, and this host was built without the feature `python`. Use another."
            )
        })
    }

    /// Compiles it if need be, and gives its hash.
    pub async fn load(&self) -> Result<&'static str> {
        let isolate = self.isolate()?;
        isolate.load().await.map(|_| isolate.built.sha256)
    }

    /// Gives the run back, with the result as JSON, or else a code and a message. The outer error is the host's.
    pub async fn evaluate(
        &self,
        mut run: Run,
        code: &str,
        input: &String,
        limits: &Limits,
    ) -> Result<(Run, Result<Result<String, (String, String)>>)> {
        run.memory.is_built_in = true;
        let loaded = self.isolate()?.load().await?;
        let (run, ended) = loaded.evaluate(run, code, Some(input), false, limits).await;
        Ok((run, ended.map(|it| it.map_err(|Failure { code, message, .. }| (code, message)))))
    }
}
