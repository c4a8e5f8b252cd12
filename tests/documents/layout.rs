use super::{Pdf, line};

const LEFT: [&str; 3] = [
    "The first column starts with this line,",
    "and it carries on with a second line,",
    "before it ends with this, its third.",
];
const RIGHT: [&str; 3] = [
    "The second column starts over here,",
    "and it also has another line to show,",
    "and then it too comes to its end.",
];

fn shown(operators: &str) -> String {
    format!("BT /F 10 Tf 50 700 Td {operators} ET")
}

#[test]
fn words_and_lines_come_from_where_glyphs_stand() {
    let cases = [
        (shown("[(Ker) 40 (n) -30 (ed) -280 (apart)] TJ"), "Kerned apart"),
        (shown("2 Tc (SPACED OUT) Tj"), "SPACED OUT"),
        (
            shown("12 TL (one) Tj (two) ' 0 0 (three) \" 0 -30 Td (four) Tj"),
            "one\ntwo\nthree\n\nfour",
        ),
        (shown("(mc) Tj /F 7 Tf 4 Ts (2) Tj"), "mc2"),
        (
            shown(
                r"(\(a\\b\) (c) \351\
d) Tj <2041> Tj",
            ),
            r"(a\b) (c) éd A",
        ),
        (shown(r"[(caf) -110 (\264) 440 (e)] TJ"), "café"),
        (shown("/Span << /ActualText <FEFF03C0> >> BDC (pi) Tj EMC (r) Tj"), "πr"),
        (line(72, 700, "last") + &line(50, 700, "first"), "first last"),
        (line(50, 680, "below") + &line(50, 692, "above"), "above\nbelow"),
        (shown("(bold face) Tj 0.3 0 Td (bold face) Tj"), "bold face"),
        (line(50, 700, "on") + &line(5000, 700, "off the page"), "on"),
        (
            format!("BI /W 1 /H 1 ID (\x00EI\x01 EI ) ] 1 2 nonsense {}", line(50, 700, "after")),
            "after",
        ),
    ];
    assert_eq!(
        Pdf::of(cases.iter().map(|(content, _)| content)).texts(),
        cases.map(|(_, text)| text)
    );
}

#[test]
fn columns_are_read_one_after_another_however_they_were_painted() {
    let title = line(150, 740, "A title that runs across both of the columns");
    let column = |x, top, lines: [&str; 3]| -> Vec<_> {
        (0..).zip(lines).map(|(row, text)| line(x, top - 12 * row, text)).collect()
    };
    let (left, right) = (column(50, 700, LEFT), column(250, 700, RIGHT));
    let by_rows: String = left.iter().zip(&right).flat_map(|(a, b)| [&**a, b]).collect();
    let pages = [
        format!("{title}{}{}", left.concat(), right.concat()),
        format!("{}{}{title}", right.concat(), left.concat()),
        format!("{title}{by_rows}"),
        format!("{title}{}{}", column(50, 676, LEFT).concat(), right.concat()),
        format!("0 1 -1 0 780 0 cm {title}{by_rows}"),
        format!("-1 0 0 -1 612 792 cm {title}{by_rows}"),
    ];
    let wanted = [&["A title that runs across both of the columns"][..], &LEFT, &RIGHT].concat();
    for text in Pdf::of(pages).texts() {
        assert_eq!(text.lines().filter(|line| !line.is_empty()).collect::<Vec<_>>(), wanted);
    }
}

#[test]
fn a_table_keeps_its_rows_and_a_margin_note_comes_last() {
    let rows = [["Item", "Count", "Price"], ["Nails", "40", "1.50"], ["Wood glue", "2", "7.00"]];
    let cells = (0..3).flat_map(|row| {
        (0..3).map(move |at| line(50 + 90 * at, 700 - 12 * row, rows[row as usize][at as usize]))
    });
    let note = "BT /F 10 Tf 0 1 -1 0 20 660 Tm (Draft copy) Tj ET";
    let texts = Pdf::of([format!("{note} {}", cells.collect::<String>())]).texts();
    assert_eq!(texts, ["Item\tCount\tPrice\nNails\t40\t1.50\nWood glue\t2\t7.00\n\nDraft copy"]);
}

#[test]
fn forms_fields_and_notes_have_their_text() {
    let mut pdf = Pdf::default();
    let form = |pdf: &mut Pdf, entries: &str, content: &str| {
        pdf.stream(&format!("/Subtype /Form /BBox [0 0 100 12] {entries}"), content)
    };
    let inner = form(&mut pdf, "/Matrix [1 0 0 1 0 -12]", &line(0, 0, "inner"));
    let outer = form(&mut pdf, "", &(line(0, 0, "outer") + "/Inner Do /Outer Do"));
    let looks = form(&mut pdf, "", &line(0, 2, "drawn"));
    pdf.resources = format!("/XObject << /Inner {inner} /Outer {outer} >>");
    let annotations = format!(
        "/Annots [<< /Rect [50 650 150 662] /AP << /N {looks} >> >> << /Rect [50 638 150 650] /FT /Tx /V (filled) >>
         << /Rect [50 500 150 512] /F 2 /AP << /N {looks} >> >>]"
    );
    pdf.page(format!("q 1 0 0 1 50 688 cm /Outer Do Q {}", line(50, 700, "page")), &annotations);
    assert_eq!(pdf.texts(), ["page\nouter\ninner\n\ndrawn\nfilled"]);
}

#[test]
fn a_layer_that_is_off_is_not_read() {
    let mut pdf = Pdf::of([format!(
        "/OC /On BDC {} EMC /OC /Off BDC {} EMC",
        line(50, 700, "Hello"),
        line(50, 700, "Bonjour")
    )]);
    let [on, off] = ["en", "fr"].map(|name| pdf.add(format!("<< /Type /OCG /Name ({name}) >>")));
    pdf.catalogue = format!("/OCProperties << /OCGs [{on} {off}] /D << /OFF [{off}] >> >>");
    pdf.resources = format!("/Properties << /On {on} /Off << /Type /OCMD /OCGs [{off}] >> >>");
    assert_eq!(pdf.texts(), ["Hello"]);
}

#[test]
fn amounts_that_were_painted_last_stay_beside_their_labels() {
    let cells = [
        (50, 700, "Subtotal"),
        (50, 686, "Total due"),
        (400, 700, "10.00"),
        (400, 686, "1,250.00"),
    ];
    let texts = Pdf::of([cells.map(|(x, y, text)| line(x, y, text)).concat()]).texts();
    let rows: Vec<_> = texts[0].lines().map(|row| row.split_whitespace().last().unwrap()).collect();
    assert_eq!(rows, ["10.00", "1,250.00"]);
}
