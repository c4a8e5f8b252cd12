use std::time::Duration;

use proptest::prelude::*;
use serde_json::json;
use turnbox::ErrorCode::InvalidDocument;

use super::{Pdf, line};
use crate::sandbox::{Sandbox, assert_says};

#[test]
fn what_is_no_pdf_is_an_invalid_document() {
    let sandbox = Sandbox::new();
    let nested =
        format!("%PDF-1.7\n1 0 obj {} endobj trailer << /Root 1 0 R >>", "[".repeat(200_000));
    for (content, words) in [
        ("", "is empty"),
        ("<html>", "not a PDF"),
        ("%PDF-1.7\njunk", "cannot be read"),
        (&nested, "cannot be read"),
    ] {
        sandbox.put("a.pdf", content);
        assert_says(&sandbox.on_pdf("inspect", json!({})).unwrap_err(), InvalidDocument, words);
    }
}

#[test]
fn a_file_with_a_wrong_index_or_no_end_is_still_read() {
    let (sandbox, whole) = (Sandbox::new(), Pdf::of([line(50, 700, "kept")]).bytes());
    let text = String::from_utf8(whole).unwrap();
    for content in [
        format!("\u{feff}junk\r\n{text}"),
        text.replace("/Page ", "/Page      "),
        text.replace("\nendstream", " endstream"),
        text[..text.find("xref").unwrap()].to_owned(),
    ] {
        sandbox.put("a.pdf", content);
        assert_eq!(sandbox.read_pdf(json!({}))["pages"][0]["text"], "kept");
    }
}

#[test]
fn a_bad_page_costs_only_itself() {
    let mut pdf = Pdf::default();
    let bomb = pdf.stream(
        "/Filter /FlateDecode",
        miniz_oxide::deflate::compress_to_vec_zlib(&vec![b' '; 40 << 20], 1),
    );
    pdf.page_of(&bomb, "");
    pdf.page_of("999 0 R", "");
    let broken = pdf.stream("/Filter /FlateDecode", "not deflated");
    pdf.page_of(&broken, "");
    // Each form paints the one before it four times.
    let forms = (0..20).map(|level| {
        format!(
            "/X{} {}",
            level + 1,
            pdf.stream("/Subtype /Form", format!("/X{level} Do ").repeat(4))
        )
    });
    pdf.resources = format!("/XObject << {} >>", forms.collect::<String>());
    pdf.page("/X20 Do", "");
    pdf.page(line(50, 700, "good"), "");

    let sandbox = Sandbox::limited(|limits| limits.document_memory_bytes = 16 << 20)
        .with([("a.pdf", pdf.bytes())]);
    let pages = sandbox.read_pdf(json!({}))["pages"].clone();
    let damaged = |page| json!({ "page": page, "text": "", "problem": "damaged" });
    assert_eq!(
        pages,
        json!([damaged(1), damaged(2), damaged(3), damaged(4), { "page": 5, "text": "good" }])
    );
}

#[test]
fn a_file_that_takes_too_long_is_refused() {
    let sandbox = Sandbox::limited(|limits| limits.document_timeout = Duration::from_micros(1));
    sandbox.put("a.pdf", Pdf::of(vec![""; 20_000]).bytes());
    assert_says(
        &sandbox.on_pdf("inspect", json!({})).unwrap_err(),
        InvalidDocument,
        "takes over 1us",
    );
}

#[test]
fn any_damage_gives_text_or_an_invalid_document() {
    let sandbox = Sandbox::new();
    let whole = Pdf::of([line(50, 700, "one"), line(50, 700, "two")]).bytes();
    let edits = prop::collection::vec(
        (0..whole.len(), prop::sample::select(&b"0 9-.()<>[]/\\R\xFF"[..])),
        1..8,
    );
    let mut runner = proptest::test_runner::TestRunner::deterministic();
    let tried = runner.run(&edits, |edits| {
        let mut bytes = whole.clone();
        edits.into_iter().for_each(|(at, byte)| bytes[at] = byte);
        sandbox.put("a.pdf", bytes);
        let failure = sandbox.on_pdf("read", json!({})).err();
        prop_assert!(failure.is_none_or(|error| error.code == InvalidDocument));
        Ok(())
    });
    tried.unwrap();
}
