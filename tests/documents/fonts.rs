use serde_json::json;

use super::{Pdf, line};

impl Pdf {
    /// Adds a page that shows some strings in a font of its own.
    fn showing(&mut self, font: &str, operators: &str) {
        let name = format!("/T{}", self.pages.len());
        self.fonts += &format!("{name} << /Type /Font {font} >>");
        self.page(format!("BT {name} 10 Tf 300 700 Td {operators} ET"), "");
    }

    /// A font whose codes, from 1, stand for these texts.
    fn mapped(&mut self, texts: &[&str]) -> String {
        let entry = |(code, text): (u32, &&str)| {
            format!(
                "<{code:04X}> <{}>\n",
                text.encode_utf16().map(|unit| format!("{unit:04X}")).collect::<String>()
            )
        };
        let entries: String = (1..).zip(texts).map(entry).collect();
        let cmap = format!(
            "1 begincodespacerange <0000> <FFFF> endcodespacerange {} beginbfchar\n{entries}endbfchar",
            texts.len()
        );
        format!(
            "{} /ToUnicode {}",
            composite("/Identity-H", "Identity", "/DW 500"),
            self.stream("", cmap)
        )
    }
}

fn composite(encoding: &str, ordering: &str, entries: &str) -> String {
    format!(
        "/Subtype /Type0 /Encoding {encoding} /DescendantFonts [<< /Subtype /CIDFontType2 {entries}
         /CIDSystemInfo << /Registry (Adobe) /Ordering ({ordering}) /Supplement 0 >> >>]"
    )
}

/// A TrueType font with one table, which maps the characters from `first` to the glyphs from 1.
fn true_type(first: char) -> Vec<u8> {
    let cmap = [0, 1, 3, 1, 0, 12, 6, 16, 0, first as u16, 3, 1, 2, 3];
    let directory = [1, 0, 1, 16, 0, 0, 0x636D, 0x6170, 0, 0, 0, 28, 0, 28];
    directory.into_iter().chain(cmap).flat_map(u16::to_be_bytes).collect()
}

#[test]
fn each_kind_of_font_gives_its_characters() {
    let mut pdf = Pdf::default();
    let simple = |entries: &str| format!("/Subtype /Type1 /BaseFont /Times-Roman {entries}");
    pdf.showing(&simple("/Encoding /MacRomanEncoding"), r"(caf\216) Tj");
    pdf.showing(
        &simple("/Encoding << /Differences [1 /f_f_i /uni0416 /a.sc /fl] >>"),
        r"(o\1ce \2\3\4) Tj",
    );
    pdf.showing("/Subtype /Type1 /BaseFont /Symbol", "(abg) Tj");
    let program = pdf.stream("", "%!PS-AdobeFont-1.0\n/Encoding 256 array\ndup 65 /Gamma put\ndup 66 /fi put\nreadonly def\ncurrentfile eexec");
    pdf.showing(
        &format!(
            "/Subtype /Type1 /BaseFont /Own /FontDescriptor << /Flags 4 /FontFile {program} >>"
        ),
        "(AB) Tj",
    );
    let bitmap = "/Subtype /Type3 /FontMatrix [0.01 0 0 0.01 0 0] /FirstChar 72 /Widths [50 50] /Encoding << /Differences [72 /a72 /a73] >>";
    pdf.showing(bitmap, "(HI) Tj");
    let font = pdf.mapped(&["ﬁ", "😀", "ct"]);
    pdf.showing(&font, "<000100020003> Tj");
    let program = pdf.stream("", true_type('α'));
    pdf.showing(
        &composite(
            "/Identity-H",
            "Identity",
            &format!("/FontDescriptor << /FontFile2 {program} >>"),
        ),
        "<00030001> Tj",
    );
    assert_eq!(pdf.texts(), ["café", "office Жafl", "αβγ", "Γfi", "HI", "fi😀ct", "γα"]);
}

#[test]
fn predefined_cjk_cmaps_need_no_embedded_map() {
    let cases = [
        ("/90ms-RKSJ-H", "Japan1", "<93FA967B41> Tj", "日本A"),
        ("/GBK-EUC-H", "GB1", "<D6D0CEC4> Tj", "中文"),
        ("/ETen-B5-H", "CNS1", "<A4A4A4E5> Tj", "中文"),
        ("/KSCms-UHC-H", "Korea1", "<C7D1B1DB> Tj", "한글"),
        ("/UniJIS-UTF16-H", "Japan1", "<3042D842DFB7> Tj", "あ𠮷"),
        ("/Identity-H", "Japan1", "<034B034D> Tj", "あい"),
        // The line on the right comes first, whether the font is vertical or each glyph is placed.
        (
            "/90ms-RKSJ-H",
            "Japan1",
            "10 TL <82A0> ' <82A2> ' <82A4> ' <82A6> ' -15 40 Td <82A8> ' <82A9> ' <82AB> ' <82AD> '",
            "あいうえ\nおかきく",
        ),
        ("/90ms-RKSJ-V", "Japan1", "<82A482A6> Tj 15 0 Td <82A082A2> Tj", "あい\nうえ"),
    ];
    let mut pdf = Pdf::default();
    for (encoding, ordering, operators, _) in cases {
        pdf.showing(&composite(encoding, ordering, ""), operators);
    }
    assert_eq!(pdf.texts(), cases.map(|(.., text)| text));
}

#[test]
fn right_to_left_scripts_are_in_the_order_of_reading() {
    let mut pdf = Pdf::default();
    let codes = |count| {
        format!("<{}> Tj", (1..=count).map(|code| format!("{code:04X}")).collect::<String>())
    };
    // Each as it stands on the page, from left to right.
    for glyphs in [
        &["ם", "ל", "ו", "ע", " ", "4", "2", " ", "ם", "ו", "ל", "ש"][..],
        &["\u{FEE1}", "\u{FEFC}", "\u{FEB3}"],
        &["s", "a", "y", " ", "ן", "כ", " ", "n", "o", "w"],
        &["(", "ב", "א", ")", " ", "ג"],
    ] {
        let font = pdf.mapped(glyphs);
        pdf.showing(&font, &codes(glyphs.len()));
    }
    let font = pdf.mapped(&["א", "ב", "ג"]);
    pdf.showing(&font, "[<0001> 1000 <0002> 1300 <0003>] TJ");
    assert_eq!(pdf.texts(), ["שלום 42 עולם", "سلام", "say כן now", "ג (אב)", "אב ג"]);
}

#[test]
fn a_font_that_cannot_be_mapped_is_flagged_and_never_guessed_at() {
    let mut pdf = Pdf::default();
    pdf.showing(&composite("/Identity-H", "Identity", ""), "<004100420043> Tj");
    pdf.showing(
        "/Subtype /Type1 /BaseFont /Own /Encoding << /Differences [65 /g7 /g9] >>",
        "(AB) Tj",
    );
    pdf.showing("/Subtype /TrueType /FirstChar 33 /LastChar 34 /Widths [500 500] /FontDescriptor << /Flags 4 >>", "(!\") Tj");
    pdf.page(line(50, 700, "fine"), "");
    let read = pdf.sandbox().read_pdf(json!({}));
    let flagged = |page| json!({ "page": page, "text": "\u{FFFD}", "problem": "unmapped_fonts" });
    assert_eq!(
        read["pages"],
        json!([flagged(1), flagged(2), flagged(3), { "page": 4, "text": "fine" }])
    );
    assert!(read["warning"].as_str().unwrap().starts_with("Pages 1, 2, 3 have fonts"));
    assert!(
        pdf.sandbox().on_pdf("search", json!({ "query": "x" })).unwrap()["warning"].is_string()
    );
}
