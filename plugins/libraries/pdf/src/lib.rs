//! The library that reads the text of PDFs. An instance holds one document.

use library_kit::{Open, Result, error, library};
use pdf_text::{File, Heading, Link, Pdf, Problem, Refusal};
use serde::Serialize;

library! {
    "document.open" => open,
    "document.describe" => describe,
    "document.page" => page,
}

const ONLY: u32 = 0;

thread_local!(static OPEN: Open<Pdf<'static>> = const { Open::new("PDF") });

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

/// Counts its pages.
fn open((bytes, password): (&[u8], Option<String>)) -> Result<usize> {
    // It lasts as long as the instance.
    let pdf = File::parse(bytes, password).and_then(|file| Pdf::new(Box::leak(Box::new(file))));
    let pdf = pdf.map_err(|refusal| match refusal {
        Refusal::Locked => error!(PasswordRequired, "it is encrypted"),
        Refusal::Invalid(why) => error!(InvalidDocument, "{why}"),
    })?;
    let page_count = pdf.page_count();
    OPEN.with(|open| open.insert(ONLY, pdf));
    Ok(page_count)
}

/// Whether it is encrypted, its metadata, and each bookmark's title, level and page.
fn describe(_: [(); 0]) -> Result<impl Serialize> {
    let heading = |Heading { title, level, page }| (title, level, page);
    OPEN.with(|open| {
        open.with(ONLY, |pdf| {
            let outline: Vec<_> = pdf.outline().into_iter().map(heading).collect();
            Ok((pdf.is_encrypted(), pdf.metadata(), outline))
        })
    })
}

/// Its text, its problem, and each link's text and address.
fn page((number,): (usize,)) -> Result<impl Serialize> {
    let page = OPEN.with(|open| open.with(ONLY, |pdf| Ok(pdf.page(number.wrapping_sub(1)))))?;
    let page = page.ok_or_else(|| error!(InvalidDocument, "it has no page {number}"))?;
    let problem = page.problem.map(|problem| match problem {
        Problem::ImageOnly => "image_only",
        Problem::MostlyImage => "mostly_image",
        Problem::UnmappedFonts => "unmapped_fonts",
        Problem::Damaged => "damaged",
        Problem::XfaForm => "xfa_form",
    });
    let links: Vec<_> = page.links.into_iter().map(|Link { text, url }| (text, url)).collect();
    Ok((page.text, problem, links))
}
