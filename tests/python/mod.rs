//! Python scripts. Their pausing and replaying are in `runs`, and their examples in `examples`.

mod authority;
mod databases;
mod files;
mod imports;
mod language;
mod sdk;

use serde_json::Value;
use turnbox::{Language, Outcome, Script, ScriptError};

use crate::sandbox::{Sandbox, error_of, value_of};

/// Lines after the first may be indented by eight spaces, as they stand in a test.
pub fn python(code: &str) -> Script {
    Script::new(code.replace("\n        ", "\n")).language(Language::Python)
}

impl Sandbox {
    fn py(&self, code: &str) -> Outcome {
        self.run_exactly(python(code))
    }

    #[track_caller]
    fn py_value(&self, code: &str) -> Value {
        value_of(self.py(code))
    }

    #[track_caller]
    fn py_error(&self, code: &str) -> ScriptError {
        error_of(self.py(code))
    }
}

fn call_names(outcome: &Outcome) -> Vec<&str> {
    outcome.calls.iter().map(|call| &*call.name).collect()
}
