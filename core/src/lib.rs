//! Runs what an AI agent writes on a folder's files, with exactly the authority that it is granted.
//!
//! This is the part of [turnbox](https://docs.rs/turnbox) that needs no database and starts no
//! process. Scripts have `fs` and `path`. For commands, the web, Actions, undo and changes that
//! survive a crash whole, depend on `turnbox`, which has all of this too.
//!
//! ```
//! use turnbox_core::{Access, Grant, Limits, Scripts};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), turnbox_core::Error> {
//! let scripts = Scripts::new(Limits::default())?;
//! let grant = Grant::new().workspace(".").access(Access::ReadOnly);
//! let outcome = scripts.run(grant, r#"import { fs } from "@arg/sdk"; return fs.glob("Cargo.t*")"#).await;
//! assert_eq!(outcome.value, serde_json::json!(["Cargo.toml"]));
//! # Ok(())
//! # }
//! ```

/// wasmtime's `bindgen!` for the package `turnbox:host`, whose path it takes only as a literal. See `build.rs`.
#[doc(hidden)]
#[macro_export]
macro_rules! bindgen {
    ($($options:tt)+) => {
        #[cfg(packaged)]
        wasmtime::component::bindgen!({ path: "packaged/wit", $($options)+ });
        #[cfg(not(packaged))]
        wasmtime::component::bindgen!({ path: "../wit", $($options)+ });
    };
}

// The hidden modules are for the crate `turnbox`, and change with any release.
#[doc(hidden)]
pub mod dispatch;
mod embed;
#[doc(hidden)]
pub mod os;
#[doc(hidden)]
pub mod record;
#[doc(hidden)]
pub mod run;
#[doc(hidden)]
pub mod store;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod workspace;

pub use turnbox_gate::{Access, Error, ErrorCode, Grant, Imports, Language, Limits, Rule};

#[doc(inline)]
pub use crate::dispatch::{
    Event, Events, Image, Log, LogLevel, Mode, Outcome, Script, ScriptError, SdkCall,
};
pub use crate::embed::Scripts;
#[doc(inline)]
pub use crate::store::{Change, ChangeKind};
#[doc(inline)]
pub use crate::workspace::MemoryWorkspace;

/// Property tests are seeded, so that a failure is the same on every machine.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
