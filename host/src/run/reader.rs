//! Parses each document in an instance of the reader of its own.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::OnceCell;
use wasmtime::component::Linker;
use wasmtime::{Store, UpdateDeadline};

use self::bindings::{Reader, ReaderPre, Unreadable};
use super::cache::{self, Guest};
use super::meter::{Clock, Memory};
use super::ticker::Ticker;
use super::{Kind, Runtime, engine};
use crate::document::{Heading, Opening, Overview, Page, Parsed, Parser, Problem};
use crate::error::{Error, ErrorCode, Result};
use crate::limits::Limits;
use crate::text::size;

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
    ErrorCode::Unavailable.because(format!("The document reader cannot be started: {cause:#}."))
}

impl Ready {
    fn load(runtime: &Runtime) -> Result<Arc<Self>> {
        let engine = engine::new(Kind::Reader, runtime)?;
        let component = cache::load(&engine, &runtime.cache, &READER).map_err(unavailable)?;
        let reader = Linker::new(&engine)
            .instantiate_pre(&component)
            .and_then(ReaderPre::new)
            .map_err(unavailable)?;
        Ok(Arc::new(Self { reader, ticker: Ticker::start(engine)? }))
    }
}

impl Readers {
    pub fn new(runtime: Arc<Runtime>) -> Self {
        Self { runtime, ready: OnceCell::new() }
    }

    async fn instance(&self, file_bytes: usize) -> Result<Instance> {
        let runtime = self.runtime.clone();
        let load = async || {
            tokio::task::spawn_blocking(move || Ready::load(&runtime)).await.map_err(unavailable)?
        };
        let ready = self.ready.get_or_try_init(load).await?.clone();

        let usual = &*self.runtime.limits;
        let memory_bytes =
            usual.document_memory_bytes.saturating_add(file_bytes.saturating_mul(MEMORY_PER_BYTE));
        let limits = Arc::new(Limits { memory_bytes, ..usual.clone() });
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

impl Parser for Readers {
    fn open<'a>(
        &'a self,
        bytes: &'a [u8],
        password: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Opening>> {
        async move {
            let mut instance = self.instance(bytes.len()).await?;
            let opened = instance.call(async |reader, store| {
                reader.call_open(store, bytes, password).await.map(Some)
            });
            Ok(match opened.await? {
                Ok(page_count) => Opening::Open(Box::new(instance), page_count),
                Err(Unreadable::Locked) => Opening::Locked,
                Err(Unreadable::Invalid(why)) => Opening::Invalid(why),
            })
        }
        .boxed()
    }

    fn markdown<'a>(&'a self, html: &'a str) -> BoxFuture<'a, Result<String>> {
        async move {
            let mut instance = self.instance(html.len()).await?;
            instance
                .call(async |reader, store| reader.call_markdown(store, html).await.map(Some))
                .await
        }
        .boxed()
    }
}

impl Parsed for Instance {
    fn describe(&mut self) -> BoxFuture<'_, Result<Overview>> {
        async move {
            let given = self.call(async |reader, store| reader.call_describe(store).await).await?;
            let outline = given.outline.into_iter();
            Ok(Overview {
                encrypted: given.encrypted,
                metadata: given.metadata.into_iter().collect(),
                outline: outline
                    .map(|heading| Heading {
                        title: heading.title,
                        level: heading.level,
                        page: heading.page,
                    })
                    .collect(),
                ..Overview::default()
            })
        }
        .boxed()
    }

    fn extract(&mut self, page: u32) -> BoxFuture<'_, Result<Page>> {
        async move {
            let given =
                self.call(async |reader, store| reader.call_extract(store, page).await).await?;
            let problem =
                Problem::ALL.into_iter().find(|(_, name)| Some(*name) == given.problem.as_deref());
            Ok(Page { page, text: given.text.into(), problem: problem.map(|(problem, _)| problem) })
        }
        .boxed()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_key_is_the_readers_hash() {
        assert_eq!(crate::store::hash(READER.wasm), READER.sha256);
    }
}
