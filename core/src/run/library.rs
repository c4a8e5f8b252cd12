//! The guests that read and write formats. Each is compiled when it is first used, and can call nothing.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::sync::OnceCell;
use turnbox_gate::{Error, ErrorCode, Result, clipped, error};
use turnbox_libraries::{ALL, Library as Built};
use wasmtime::component::Linker;
use wasmtime::{Engine, Store, UpdateDeadline};

use self::bindings::{Failure, Library, LibraryPre};
use super::meter::{Clock, Memory};
use super::share::give_way;
use super::{Guest, Kind, MAX_MESSAGE_BYTES, Runtime, Ticker, cache, engine};
use crate::os;

#[allow(missing_docs, unused_qualifications)]
mod bindings {
    crate::bindgen! { world: "library", exports: { default: async } }
}

/// The codes that a library's failure may have. It reads files that anyone may have written.
const CODES: [ErrorCode; 4] = [
    ErrorCode::BadRequest,
    ErrorCode::InvalidDocument,
    ErrorCode::PasswordRequired,
    ErrorCode::TooLarge,
];

/// A guest's memory never shrinks, so one that has grown by more than this is dropped when it can be.
const MAX_IDLE_BYTES: u64 = 8 << 20;

#[derive(Default)]
pub struct Libraries {
    engine: OnceLock<Result<(Engine, Arc<Ticker>)>>,
    loaded: Mutex<BTreeMap<&'static str, Arc<OnceCell<Loaded>>>>,
}

#[derive(Clone)]
pub struct Loaded {
    name: &'static str,
    library: LibraryPre<Meters>,
    ticker: Arc<Ticker>,
}

struct Meters {
    clock: Clock,
    memory: Memory,
}

pub struct Instance {
    loaded: Loaded,
    store: Store<Meters>,
    library: Library,
}

/// Why a call never returned. The instance is of no more use.
pub enum Stop {
    /// Its time or its memory ran out.
    Limit(Error),
    Trap,
}

fn unavailable(name: &str, cause: &wasmtime::Error) -> Error {
    error!(Unavailable, "The {name} library cannot be started: {cause:#}.")
}

/// One of those that a script can call.
pub fn named(name: &str) -> Result<&'static Built> {
    let found = ALL.iter().find(|it| it.name == name);
    found.ok_or_else(|| error!(Internal, "There is no library `{}`.", clipped(name, 64)))
}

pub async fn load(runtime: &Arc<Runtime>, built: &'static Built) -> Result<Loaded> {
    let (name, runtime) = (built.name, runtime.clone());
    let cell = runtime.libraries.loaded.lock().entry(name).or_default().clone();
    let load = move || {
        let start = || engine::ticking(Kind::Library, &runtime);
        let (engine, ticker) = runtime.libraries.engine.get_or_init(start).clone()?;
        let guest =
            Guest { name: &format!("{name} library"), wasm: built.wasm, sha256: built.sha256 };
        let library = cache::load(&engine, &runtime.cache, &guest)
            .and_then(|component| Linker::new(&engine).instantiate_pre(&component))
            .and_then(LibraryPre::new)
            .map_err(|cause| unavailable(name, &cause))?;
        Ok(Loaded { name, library, ticker })
    };
    cell.get_or_try_init(|| os::unblock(load)).await.cloned()
}

impl Loaded {
    pub async fn instantiate(self, clock: Clock, memory: Memory) -> Result<Instance> {
        let mut store = Store::new(self.library.engine(), Meters { clock, memory });
        store.limiter(|meters| &mut meters.memory);
        // An answer is one list, which cannot be larger than the guest's memory.
        store.set_hostcall_fuel(usize::MAX);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| {
            store.data().clock.remaining()?;
            Ok(UpdateDeadline::YieldCustom(1, give_way(store.data().memory.share.clone())))
        });
        match self.library.instantiate_async(&mut store).await {
            Ok(library) => Ok(Instance { loaded: self, store, library }),
            Err(cause) => Err(unavailable(self.name, &cause)),
        }
    }
}

impl Instance {
    pub fn name(&self) -> &'static str {
        self.loaded.name
    }

    pub fn set_clock(&mut self, clock: Clock) {
        self.store.data_mut().clock = clock;
    }

    /// Both ways it is MessagePack. The inner error is the function's own.
    pub async fn call(
        &mut self,
        function: &str,
        arguments: &[u8],
    ) -> Result<Result<Vec<u8>>, Stop> {
        let _ticking = self.loaded.ticker.keep_ticking();
        let room = self.store.data().memory.room().try_into().unwrap_or(u32::MAX);
        match self.library.call_call(&mut self.store, function, arguments, room).await {
            Ok(answer) => Ok(answer.map_err(|Failure { code, message }| {
                let code = ErrorCode::named(&code).filter(|code| CODES.contains(code));
                code.unwrap_or(ErrorCode::Internal).because(clipped(&message, MAX_MESSAGE_BYTES))
            })),
            Err(cause) => Err(cause.downcast_ref().cloned().map_or(Stop::Trap, Stop::Limit)),
        }
    }

    /// False if a fresh instance would do as well, and take much less of the run's memory.
    pub(super) async fn is_worth_keeping(&mut self) -> bool {
        self.store.data().memory.grown() <= MAX_IDLE_BYTES
            || matches!(self.library.call_is_idle(&mut self.store).await, Ok(false))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_cache_key_of_each_library_is_its_hash() {
        for library in &super::ALL {
            assert_eq!(crate::store::hash(library.wasm), library.sha256, "{}", library.name);
        }
    }
}
