use office_files::{Heading, open};

use crate::{ROOM, docx, links, odf, xlsx, zip};

fn pages(file: &[u8]) -> Vec<String> {
    open(file, ROOM).unwrap().pages
}

fn paragraph(properties: &str, text: &str) -> String {
    format!("<w:p><w:pPr>{properties}</w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>")
}

#[test]
fn a_bare_docx_gives_its_heading_text_and_table() {
    let cell = |span, text| {
        format!("<tc><tcPr><gridSpan val='{span}'/></tcPr>{}</tc>", paragraph("", text))
    };
    let body = [
        paragraph("<w:pStyle w:val='Heading1'/>", "Lease"),
        paragraph("", "Rent_is *due*"),
        format!("<tbl><tr>{}{}</tr>", cell(2, "a|b"), cell(1, "c</w:t><w:br/><w:t>d")),
        format!("<sdt><sdtContent><tr>{}</tr></sdtContent></sdt></tbl>", cell(1, "e")),
    ];
    let table = "| a\\|b | | c<br>d |\n| --- | --- | --- |\n| e | | |";
    assert_eq!(pages(&docx(&body.concat(), &[])), [format!("# Lease\n\nRent_is *due*\n\n{table}")]);
    assert_eq!(pages(&docx("", &[])), [""]);
}

#[test]
fn headings_follow_inherited_styles_and_know_their_page() {
    let styles = "<styles><style styleId='Titre2'><pPr><outlineLvl val='1'/></pPr></style>\
        <style styleId='Own'><basedOn val='Titre2'/></style>\
        <style styleId='Ring'><basedOn val='Ring'/></style></styles>";
    let body = paragraph("<pStyle val='Ring'/>", "a</w:t><w:br w:type='page'/><w:t>b")
        + &paragraph("<pStyle val='Own'/><pageBreakBefore/>", "c");
    let core = "<core><dc:title>T</dc:title><dc:creator>Ann</dc:creator></core>";
    let file = docx(&body, &[("word/styles.xml", styles), ("docProps/core.xml", core)]);
    let document = open(&file, ROOM).unwrap();
    assert_eq!(document.pages, ["a", "b", "## c"]);
    assert_eq!(document.outline, [Heading { title: "c".into(), level: 2, page: Some(3) }]);
    assert_eq!(document.metadata, [("title".into(), "T".into()), ("author".into(), "Ann".into())]);
}

#[test]
fn docx_lists_have_their_true_numbers() {
    let lists = "<numbering><abstractNum abstractNumId='0'>\
        <lvl ilvl='0'><start val='3'/><lvlText val='%1.'/></lvl>\
        <lvl ilvl='1'><start val='1'/><numFmt val='lowerRoman'/><lvlText val='%1(%2)'/></lvl>\
        </abstractNum><num numId='1'><abstractNumId val='0'/></num>\
        <num numId='2'><abstractNumId val='0'/>\
        <lvlOverride ilvl='0'><startOverride val='1'/></lvlOverride></num></numbering>";
    let body =
        [(1, 0), (1, 1), (1, 1), (0, 0), (1, 0), (1, 1), (2, 0), (2, 0)].map(|(id, level)| {
            paragraph(&format!("<numPr><ilvl val='{level}'/><numId val='{id}'/></numPr>"), "x")
        });
    let expected = "3. x\n   - 3(i) x\n   - 3(ii) x\n\nx\n\n4. x\n   - 4(i) x\n1. x\n2. x";
    assert_eq!(pages(&docx(&body.concat(), &[("word/numbering.xml", lists)])), [expected]);
}

#[test]
fn docx_gives_what_a_reader_sees_once() {
    let text_box = format!("<txbxContent>{}</txbxContent>", paragraph("", "boxed"));
    let body = format!(
        "<p><ins><r><t>new </t></r></ins><del><r><t>old</t></r></del>\
         <hyperlink r:id='hyperlink'><r><t>site </t></r></hyperlink>\
         <r><fldChar fldCharType='begin'/><instrText>HYPERLINK \"https://b.test\"</instrText>\
         <fldChar fldCharType='separate'/><t>field</t><fldChar fldCharType='end'/><t> 10</t></r>\
         <r><rPr><vertAlign val='superscript'/></rPr><t>2</t></r>\
         <r><footnoteReference id='2'/><commentReference id='0'/>\
         <inline><docPr descr='A cat'/></inline><mc:AlternateContent>\
         <mc:Choice>{text_box}</mc:Choice><mc:Fallback>{text_box}</mc:Fallback>\
         </mc:AlternateContent></r></p>\
         <sectPr><headerReference r:id='header'/><headerReference r:id='header'/></sectPr>"
    );
    let part =
        |open: &str, text, close: &str| format!("<x>{open}{}{close}</x>", paragraph("", text));
    let targets = links(&[("hyperlink", "https://a.test"), ("header", "top.xml")]);
    let file = docx(
        &body,
        &[
            ("word/_rels/document.xml.rels", &targets),
            ("word/top.xml", &part("", "Acme", "")),
            ("word/footnotes.xml", &part("<footnote id='2'>", "below", "</footnote>")),
            ("word/comments.xml", &part("<comment id='0' author='Ann'>", "why?", "</comment>")),
        ],
    );
    let expected = "[Tracked changes are pending. The text has the insertions, and not what they delete.]\
        \n\nnew [site](https://a.test) [field](https://b.test) 10²[^1][^c1][Image: A cat]\
        \n\nboxed\n\nHeader: Acme\n\n[^1]: below\n\n[^c1]: Comment by Ann: why?";
    assert_eq!(pages(&file), [expected]);
}

#[test]
fn slides_come_in_the_presentations_order_with_their_notes() {
    let shape = |slot: &str, properties: &str, text: &str| {
        let body = format!("<txBody><a:p>{properties}<a:r><a:t>{text}</a:t></a:r></a:p></txBody>");
        format!("<sp><nvSpPr><nvPr>{slot}</nvPr></nvSpPr>{body}</sp>")
    };
    let slide = |shapes: &str| format!("<sld><cSld><spTree>{shapes}</spTree></cSld></sld>");
    let item = shape("", "<pPr><buAutoNum type='arabicPeriod' startAt='4'/></pPr>", "grouped");
    let first = format!("<grpSp>{item}</grpSp>{}", shape("<ph type='title'/>", "", "Plan"));
    let order = "<sldIdLst><sldId id='1' r:id='b'/><sldId id='2' r:id='a'/></sldIdLst>";
    let file = zip(&[
        ("ppt/presentation.xml", &format!("<presentation>{order}</presentation>")),
        ("ppt/_rels/presentation.xml.rels", &links(&[("a", "s/1.xml"), ("b", "s/2.xml")])),
        ("ppt/s/1.xml", &slide("")),
        ("ppt/s/2.xml", &slide(&first)),
        ("ppt/s/_rels/2.xml.rels", &links(&[("notesSlide", "../notes.xml")])),
        ("ppt/notes.xml", &slide(&shape("<ph type='body'/>", "", "Smile"))),
    ]);
    assert_eq!(pages(&file), ["# Plan\n\n4. grouped\n\nSpeaker notes:\nSmile", ""]);
}

#[test]
fn a_sheet_is_a_page_with_a_table() {
    let rows = "<row><c t='s'><v>0</v></c></row><row r='9'><c><v>0.30000000000000004</v></c></row>";
    assert_eq!(pages(&xlsx("", rows)), ["# May\n\n| R&D |\n| --- |\n| 0.3 |"]);
}

#[test]
fn odt_gives_headings_lists_notes_and_breaks() {
    let styles = "<style name='B'><paragraph-properties break-before='page'/></style>\
        <list-style name='L'><level level='1' num-format='1' num-suffix='.'/></list-style>";
    let body = "<tracked-changes><p>gone</p></tracked-changes><h outline-level='2'>Terms</h>\
        <list style-name='L'><list-item><p>a</p><list><list-item><p>b</p></list-item></list>\
        </list-item></list><p>see\n  <a href='https://a.test'>this</a><note>\
        <note-citation>1</note-citation><note-body><p>below</p></note-body></note></p>\
        <list style-name='L' continue-numbering='true'><list-item><p style-name='B'>c</p>\
        </list-item></list>";
    let first = "## Terms\n\n1. a\n   - b\n\nsee [this](https://a.test)[^1]\n\n[^1]: below";
    assert_eq!(pages(&odf("text", styles, body)), [first, "2. c"]);
}

#[test]
fn odp_gives_a_page_for_each_slide() {
    let frame =
        |class, text| format!("<frame class='{class}'><text-box><p>{text}</p></text-box></frame>");
    let (body, title, notes) = (frame("outline", "a"), frame("title", "Plan"), frame("notes", "b"));
    let file = odf(
        "presentation",
        "",
        &format!("<page>{body}{title}<notes>{notes}</notes></page><page/>"),
    );
    assert_eq!(pages(&file), ["# Plan\n\na\n\nSpeaker notes:\nb", ""]);
}
