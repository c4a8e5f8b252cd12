//! Parses each document, picture or source file in an instance of a library of its own.

use std::sync::Arc;

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_bytes::{ByteBuf, Bytes};
use turnbox_core::Image;
use turnbox_core::run::library::{self, Stop, named};
use turnbox_core::run::meter::{Clock, Memory};
use turnbox_core::run::{Kind, Runtime};
use turnbox_core::workspace::Syntax;
use turnbox_gate::{ErrorCode, Limits, Result, error, size};
use turnbox_libraries::Library;

use crate::document::{
    Fault, Fitted, Heading, Opening, Overview, Page, Parsed, Parser, SourceParser, Symbol, is_pdf,
};

static CODE: Library = turnbox_libraries::library!("code");
static PDF: Library = turnbox_libraries::library!("pdf");
static RENDERING: Library = turnbox_libraries::library!("rendering");

/// Every library that a host may start.
pub(crate) fn all_libraries() -> impl Iterator<Item = &'static Library> {
    turnbox_libraries::ALL.iter().chain([&CODE, &PDF, &RENDERING])
}

/// What a file may take for each of its bytes, on top of the limit for documents.
const MEMORY_PER_BYTE: usize = 8;

pub(crate) struct Readers(pub Arc<Runtime>);

struct Reader {
    instance: library::Instance,
    limits: Arc<Limits>,
}

impl Readers {
    async fn start(&self, library: &'static Library, file_bytes: usize) -> Result<Reader> {
        let loaded = library::load(&self.0, library).await?;
        let mut limits = (*self.0.limits).clone();
        limits.memory_bytes =
            limits.document_memory_bytes.saturating_add(file_bytes.saturating_mul(MEMORY_PER_BYTE));
        let limits = Arc::new(limits);
        let memory = Memory::new(Kind::Library, limits.clone(), self.0.total_memory.clone());
        let clock = Clock::start(Kind::Library, limits.document_timeout);
        Ok(Reader { instance: loaded.instantiate(clock, memory).await?, limits })
    }
}

impl Reader {
    /// Each call has the whole of the time. Whatever stops it is the document's fault.
    async fn call<T: DeserializeOwned>(
        &mut self,
        function: &str,
        arguments: impl Serialize,
    ) -> Result<T> {
        let Limits { document_timeout, memory_bytes, .. } = *self.limits;
        self.instance.set_clock(Clock::start(Kind::Library, document_timeout));
        let arguments =
            rmp_serde::to_vec(&arguments).map_err(|cause| error!(Internal, "{cause}"))?;
        let why = match self.instance.call(function, &arguments).await {
            Ok(answer) => match rmp_serde::from_slice(&answer?) {
                Ok(value) => return Ok(value),
                Err(_) => None,
            },
            Err(Stop::Limit(limit)) => Some(limit.code),
            Err(Stop::Trap) => None,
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
        let mut reader =
            self.start(if is_pdf(bytes) { &PDF } else { named("office")? }, bytes.len()).await?;
        let page_count = reader.call("document.open", (Bytes::new(bytes), password)).await?;
        Ok((Box::new(reader), page_count))
    }

    async fn markdown(&self, html: &str) -> Result<String> {
        self.start(named("html")?, html.len()).await?.call("html.toMarkdown", (html,)).await
    }

    async fn draw(
        &self,
        pdf: &[u8],
        password: &str,
        page: u32,
        width: Option<u32>,
    ) -> Result<(Vec<u8>, bool)> {
        let mut reader = self.start(&RENDERING, pdf.len()).await?;
        let (png, has_gaps): (ByteBuf, _) =
            reader.call("document.render", (Bytes::new(pdf), password, page, width)).await?;
        Ok((png.into_vec(), has_gaps))
    }

    async fn fit_image(&self, bytes: &[u8], page: u32) -> Result<Fitted> {
        let mut reader = self.start(named("images")?, bytes.len()).await?;
        let (media_type, data, width, height, page_count): (_, ByteBuf, _, _, _) =
            reader.call("image.show", (Bytes::new(bytes), page)).await?;
        Ok(Fitted { image: Image::new(media_type, &data), width, height, page_count })
    }
}

#[async_trait::async_trait]
impl SourceParser for Readers {
    async fn outline(&self, syntax: Syntax, text: &str) -> Result<(Vec<Symbol>, Option<Fault>)> {
        self.start(&CODE, text.len()).await?.call("code.outline", (syntax, text)).await
    }

    async fn fault(&self, syntax: Syntax, text: &str) -> Result<Option<String>> {
        if syntax.is_code() {
            let mut reader = self.start(&CODE, text.len()).await?;
            let fault: Option<Fault> = reader.call("code.fault", (syntax, text)).await?;
            return Ok(fault.map(|it| it.told(syntax)));
        }
        let (mut reader, bytes) =
            (self.start(named("formats")?, text.len()).await?, Bytes::new(text.as_bytes()));
        let parsed: Result<IgnoredAny> = match syntax {
            Syntax::Toml => reader.call("toml.parse", (bytes,)).await,
            _ => reader.call("yaml.parse", (bytes, true)).await,
        };
        match parsed {
            // A limit's message is no sentence.
            Err(fault)
                if fault.code == ErrorCode::InvalidDocument && fault.message.ends_with('.') =>
            {
                Ok(Some(fault.message))
            }
            parsed => parsed.map(|_| None),
        }
    }
}

#[async_trait::async_trait]
impl Parsed for Reader {
    async fn describe(&mut self) -> Result<Overview> {
        let (encrypted, metadata, outline): (_, Vec<(String, String)>, Vec<Heading>) =
            self.call("document.describe", [(); 0]).await?;
        let metadata = metadata.into_iter().collect();
        Ok(Overview { encrypted, metadata, outline, ..Overview::default() })
    }

    async fn extract(&mut self, page: u32) -> Result<Page> {
        let (text, problem, links) = self.call("document.page", (page,)).await?;
        Ok(Page { page, text, problem, links })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_cache_key_of_each_library_is_its_hash() {
        for library in [&super::CODE, &super::PDF, &super::RENDERING] {
            assert_eq!(turnbox_core::store::hash(library.wasm), library.sha256, "{}", library.name);
        }
    }
}
