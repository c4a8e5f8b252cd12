//! Parses each document in an instance of the reader of its own.

use std::sync::Arc;

use tokio::sync::OnceCell;
use turnbox_core::run::cache::{self, Guest};
use turnbox_core::run::meter::{Clock, Memory};
use turnbox_core::run::{Kind, Runtime, Ticker, engine};
use turnbox_gate::{Error, ErrorCode, Limits, Result, error, size};
use wasmtime::component::Linker;
use wasmtime::{Store, UpdateDeadline};

use self::bindings::{Reader, ReaderPre, Unreadable};
use crate::document::{Heading, Link, Opening, Overview, Page, Parsed, Parser, Problem};
use crate::os;

#[allow(missing_docs, unused_qualifications)]
mod bindings {
    wasmtime::component::bindgen!({ path: "wit", world: "reader", exports: { default: async } });
}

const READER: Guest<'_> = Guest {
    name: "document reader",
    wasm: include_bytes!("../../guests/reader.wasm"),
    sha256: include_str!("../../guests/reader.sha256"),
};

/// What a file may take for each of its bytes, on top of a run's memory.
const MEMORY_PER_BYTE: usize = 8;

/// Nothing is compiled or loaded until the first document.
pub(crate) struct Readers {
    runtime: Arc<Runtime>,
    ready: OnceCell<Arc<Ready>>,
}

struct Ready {
    reader: ReaderPre<Meters>,
    ticker: Ticker,
}

struct Meters {
    clock: Clock,
    memory: Memory,
}

struct Instance {
    ready: Arc<Ready>,
    store: Store<Meters>,
    reader: Reader,
    limits: Arc<Limits>,
}

fn unavailable(cause: impl std::fmt::Display) -> Error {
    error!(Unavailable, "The document reader cannot be started: {cause:#}.")
}

impl Ready {
    fn load(runtime: &Runtime) -> Result<Arc<Self>> {
        let engine = engine::new(Kind::Reader, runtime)?;
        let component = cache::load(&engine, &runtime.cache, &READER).map_err(unavailable)?;
        let linked = Linker::new(&engine).instantiate_pre(&component);
        let reader = linked.and_then(ReaderPre::new).map_err(unavailable)?;
        Ok(Arc::new(Self { reader, ticker: Ticker::start(engine)? }))
    }
}

impl Readers {
    pub fn new(runtime: Arc<Runtime>) -> Self {
        Self { runtime, ready: OnceCell::new() }
    }

    async fn instance(&self, file_bytes: usize) -> Result<Instance> {
        let runtime = self.runtime.clone();
        let load = || os::unblock(move || Ready::load(&runtime));
        let ready = self.ready.get_or_try_init(load).await?.clone();

        let usual = &*self.runtime.limits;
        let memory_bytes =
            usual.document_memory_bytes.saturating_add(file_bytes.saturating_mul(MEMORY_PER_BYTE));
        let mut limits = usual.clone();
        limits.memory_bytes = memory_bytes;
        let limits = Arc::new(limits);
        let memory = Memory::new(Kind::Reader, limits.clone(), self.runtime.total_memory.clone());
        let clock = Clock::start(Kind::Reader, limits.document_timeout);
        let mut store = Store::new(ready.reader.engine(), Meters { clock, memory });
        store.limiter(|meters| &mut meters.memory);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| {
            store.data().clock.remaining()?;
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        let reader = ready.reader.instantiate_async(&mut store).await.map_err(unavailable)?;
        Ok(Instance { ready, store, reader, limits })
    }
}

impl Instance {
    /// Each call has the whole of the time. Whatever stops it is the document's fault.
    async fn call<T>(
        &mut self,
        body: impl AsyncFnOnce(&Reader, &mut Store<Meters>) -> wasmtime::Result<Option<T>>,
    ) -> Result<T> {
        let Limits { document_timeout, memory_bytes, .. } = *self.limits;
        self.store.data_mut().clock = Clock::start(Kind::Reader, document_timeout);
        let _ticking = self.ready.ticker.keep_ticking();
        let why = match body(&self.reader, &mut self.store).await {
            Ok(Some(value)) => return Ok(value),
            Ok(None) => None,
            Err(cause) => cause.downcast_ref::<Error>().map(|limit| limit.code),
        };
        Err(ErrorCode::InvalidDocument.because(match why {
            Some(ErrorCode::Timeout) => {
                format!("it takes over {} to parse", humantime::format_duration(document_timeout))
            }
            Some(ErrorCode::MemoryExceeded) => {
                format!("it takes over {} of memory to parse", size(memory_bytes))
            }
            _ => "it is malformed, or is nested too deeply".to_owned(),
        }))
    }
}

#[async_trait::async_trait]
impl Parser for Readers {
    async fn open(&self, bytes: &[u8], password: Option<&str>) -> Result<Opening> {
        let mut instance = self.instance(bytes.len()).await?;
        let opened =
            instance.call(async |it, store| it.call_open(store, bytes, password).await.map(Some));
        Ok(match opened.await? {
            Ok(page_count) => Opening::Open(Box::new(instance), page_count),
            Err(Unreadable::Locked) => Opening::Locked,
            Err(Unreadable::Invalid(why)) => Opening::Invalid(why),
        })
    }

    async fn markdown(&self, html: &str) -> Result<String> {
        let mut instance = self.instance(html.len()).await?;
        instance.call(async |reader, store| reader.call_markdown(store, html).await.map(Some)).await
    }
}

#[async_trait::async_trait]
impl Parsed for Instance {
    async fn describe(&mut self) -> Result<Overview> {
        let given = self.call(async |reader, store| reader.call_describe(store).await).await?;
        let outline = given.outline.into_iter();
        Ok(Overview {
            encrypted: given.encrypted,
            metadata: given.metadata.into_iter().collect(),
            outline: outline
                .map(|it| Heading { title: it.title, level: it.level, page: it.page })
                .collect(),
            ..Overview::default()
        })
    }

    async fn extract(&mut self, page: u32) -> Result<Page> {
        let (given, links) =
            self.call(async |it, store| it.call_extract(store, page).await).await?;
        let problem = Problem::ALL.into_iter().find(|it| Some(it.1) == given.problem.as_deref());
        let links = links.into_iter().map(|link| Link { text: link.text, url: link.url }).collect();
        Ok(Page { page, text: given.text.into(), problem: problem.map(|it| it.0), links })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_key_is_the_readers_hash() {
        assert_eq!(turnbox_core::store::hash(READER.wasm), READER.sha256);
    }
}
