//! Ruled tables, raised text, and what lies over a page.

use serde_json::json;

use super::{Pdf, line};

#[test]
fn a_ruled_table_keeps_its_empty_cells() {
    let across = [710, 690, 670, 650].map(|y| format!("50 {y} m 350 {y} l S\n")).concat();
    let down =
        |xs: &[i32]| xs.iter().map(|x| format!("{x} 650 m {x} 710 l S\n")).collect::<String>();
    let filled =
        [50, 150, 250, 350].map(|x| format!("{x} 650 m {x}.5 650 l {x}.5 710 l {x} 710 l h f\n"));
    let cells = [
        (55, 696, "Item"),
        (155, 696, "Debit"),
        (255, 696, "Credit"),
        (55, 676, "Rent"),
        (155, 676, "900"),
        (55, 656, "Pay"),
        (255, 656, "2500"),
    ];
    let text = cells.map(|(x, y, text)| line(x, y, text)).concat();
    for rules in [
        down(&[50, 150, 250, 350]) + &across,
        down(&[150, 250]) + &across,
        down(&[50, 150, 250, 350]),
        filled.concat() + &across,
        // The last row's first cell spans two columns.
        down(&[50, 250, 350]) + "150 670 m 150 710 l S\n" + &across,
    ] {
        let page = &Pdf::of([rules.clone() + &text]).texts()[0];
        let rows: Vec<_> = page.lines().map(str::trim_end).filter(|row| !row.is_empty()).collect();
        assert_eq!(rows, ["Item\tDebit\tCredit", "Rent\t900", "Pay\t\t2500"], "{rules}");
    }
}

#[test]
fn a_raised_digit_does_not_join_a_number() {
    let raised = |text| format!("BT /F 10 Tf 50 700 Td (2) Tj /F 7 Tf 4 Ts ({text}) Tj ET");
    let pages = ["6", "1.5", r"\2263", "n+1", "nd"].map(raised);
    assert_eq!(Pdf::of(pages).texts(), ["2⁶", "2¹·⁵", "2⁻³", "2ⁿ⁺¹", "2nd"]);
}

#[test]
fn check_boxes_notes_and_links_are_read() {
    let annotations = "/Annots [
        << /Subtype /Widget /FT /Btn /AS /Yes /Rect [50 698 60 708] >>
        << /Subtype /Widget /FT /Btn /AS /Off /Rect [50 686 60 696] >>
        << /Subtype /Link /A << /URI (https://a.example/) >> /Rect [64 686 100 697] >>
        << /Subtype /Text /T (Legal) /Contents (Not final) /Rect [300 700 320 720] >> ]";
    let mut pdf = Pdf::default();
    pdf.page(line(65, 700, "News") + &line(65, 688, "Terms"), annotations);
    let page = &pdf.read()[0];
    assert_eq!(page["text"], "[x] News\n[ ] Terms\n\n[Note by Legal: Not final]");
    assert_eq!(page["links"], json!([{ "text": "Terms", "url": "https://a.example/" }]));
}

#[test]
fn an_xfa_form_says_that_it_is_one() {
    let mut pdf = Pdf::of([line(50, 700, "Please wait...")]);
    let form = pdf.stream("", "<xdp/>");
    pdf.catalogue = format!("/NeedsRendering true /AcroForm << /Fields [] /XFA {form} >>");
    assert_eq!(pdf.read()[0]["problem"], "xfa_form");
}
