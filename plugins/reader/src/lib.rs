//! The guest that turns PDFs and HTML into text.
//!
//! An instance holds one document. Nothing here is trusted: the host limits its time and memory, and
//! starts another if a page ends it.

mod html;

#[allow(unsafe_code, missing_docs, clippy::undocumented_unsafe_blocks)]
mod bindings {
    wit_bindgen::generate!({ path: "../../wit", world: "reader" });

    use crate::Reader;
    export!(Reader);
}

use std::cell::RefCell;

use pdf_text::{File, Pdf, Problem, Refusal};

use crate::bindings::turnbox::host::document::Heading;
use crate::bindings::{Guest, Link, Overview, Page, Unreadable};

thread_local! {
    static OPEN: RefCell<Option<Pdf<'static>>> = const { RefCell::new(None) };
}

struct Reader;

/// lopdf asks for randomness to pad a value while it checks a password, and never looks at the padding.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
unsafe extern "Rust" fn __getrandom_v03_custom(
    start: *mut u8,
    length: usize,
) -> Result<(), getrandom::Error> {
    // SAFETY: getrandom passes a buffer of that length.
    unsafe { start.write_bytes(0, length) };
    Ok(())
}

impl From<Refusal> for Unreadable {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Locked => Self::Locked,
            Refusal::Invalid(why) => Self::Invalid(why),
        }
    }
}

impl Guest for Reader {
    fn open(bytes: Vec<u8>, password: Option<String>) -> Result<u32, Unreadable> {
        // It lasts as long as the instance.
        let pdf = Pdf::new(Box::leak(Box::new(File::parse(&bytes, password)?)))?;
        Ok(OPEN.with_borrow_mut(|open| open.insert(pdf).page_count() as u32))
    }

    fn describe() -> Option<Overview> {
        let heading = |pdf_text::Heading { title, level, page }| Heading { title, level, page };
        OPEN.with_borrow(|open| {
            let pdf = open.as_ref()?;
            Some(Overview {
                page_count: pdf.page_count() as u32,
                // The host looks at the pages for itself.
                image_only: false,
                encrypted: pdf.is_encrypted(),
                metadata: pdf.metadata(),
                outline: pdf.outline().into_iter().map(heading).collect(),
            })
        })
    }

    fn extract(number: u32) -> Option<(Page, Vec<Link>)> {
        let page =
            OPEN.with_borrow_mut(|open| open.as_mut()?.page(number.checked_sub(1)? as usize))?;
        let problem = page.problem.map(|problem| match problem {
            Problem::ImageOnly => "image_only",
            Problem::MostlyImage => "mostly_image",
            Problem::UnmappedFonts => "unmapped_fonts",
            Problem::Damaged => "damaged",
            Problem::XfaForm => "xfa_form",
        });
        let links = page.links.into_iter().map(|pdf_text::Link { text, url }| Link { text, url });
        Some((Page { number, text: page.text, problem: problem.map(Into::into) }, links.collect()))
    }

    fn markdown(html: String) -> String {
        html::markdown(&html)
    }
}
