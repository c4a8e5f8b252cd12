//! The XML around the cells.

use super::NewSheet;
use super::styles::Styles;

const MAIN: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
const PACKAGE: &str = "http://schemas.openxmlformats.org/package/2006";
const LINK: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const TYPE: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml";

/// In characters. The least is Excel's default.
const WIDTHS: (usize, usize) = (9, 60);

/// Every part but the sheets, by name.
pub(super) fn around(sheets: &[NewSheet], styles: &Styles<'_>) -> [(&'static str, String); 5] {
    let link = |id: usize, kind: &str, target: &str| {
        format!(r#"<Relationship Id="rId{id}" Type="{LINK}/{kind}" Target="{target}"/>"#)
    };
    let typed = |kind: &str, part: &str| {
        format!(r#"<Override PartName="/xl/{part}" ContentType="{TYPE}.{kind}+xml"/>"#)
    };
    let mut types = typed("sheet.main", "workbook.xml") + &typed("styles", "styles.xml");
    let (mut links, mut tabs) = (link(sheets.len() + 1, "styles", "styles.xml"), String::new());
    for (sheet, id) in sheets.iter().zip(1..) {
        let part = format!("worksheets/sheet{id}.xml");
        types += &typed("worksheet", &part);
        links += &link(id, "worksheet", &part);
        let name = quick_xml::escape::escape(&sheet.name);
        let state = if sheet.is_hidden { r#" state="hidden""# } else { "" };
        tabs += &format!(r#"<sheet name="{name}" sheetId="{id}"{state} r:id="rId{id}"/>"#);
    }
    let types = format!(
        "<Types xmlns=\"{PACKAGE}/content-types\"><Default Extension=\"rels\" \
         ContentType=\"application/vnd.openxmlformats-package.relationships+xml\"/>\
         <Default Extension=\"xml\" ContentType=\"application/xml\"/>{types}</Types>"
    );
    let shown = sheets.iter().take_while(|sheet| sheet.is_hidden).count();
    let workbook = format!(
        "<workbook xmlns=\"{MAIN}\" xmlns:r=\"{LINK}\"><bookViews>\
         <workbookView activeTab=\"{shown}\"/></bookViews>\
         <sheets>{tabs}</sheets><calcPr fullCalcOnLoad=\"1\"/></workbook>"
    );
    let list = |links| {
        format!(r#"<Relationships xmlns="{PACKAGE}/relationships">{links}</Relationships>"#)
    };
    [
        ("[Content_Types].xml", types),
        ("_rels/.rels", list(link(1, "officeDocument", "xl/workbook.xml"))),
        ("xl/workbook.xml", workbook),
        ("xl/_rels/workbook.xml.rels", list(links)),
        ("xl/styles.xml", styles.xml()),
    ]
}

/// A sheet's XML up to its first row, with columns that fit their cells.
pub(super) fn sheet_start(NewSheet { rows, formats, .. }: &NewSheet) -> String {
    let mut widths = vec![WIDTHS.0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for row in rows {
        for (column, (width, cell)) in widths.iter_mut().zip(row).enumerate() {
            // A number that does not fit its column is shown as `###`.
            let format = formats.get(column).and_then(Option::as_deref).map_or(0, str::len);
            *width = (cell.width() + format.min(12) + 2).clamp(*width, WIDTHS.1);
        }
    }
    let mut xml = format!(r#"<worksheet xmlns="{MAIN}">"#);
    if !widths.is_empty() {
        let last = crate::address::Address { row: rows.len() - 1, column: widths.len() - 1 };
        xml += &format!(r#"<dimension ref="A1:{last}"/><cols>"#);
        let mut first = 1;
        for run in widths.chunk_by(usize::eq) {
            let (last, width) = (first + run.len() - 1, run[0]);
            xml += &format!(r#"<col min="{first}" max="{last}" width="{width}" customWidth="1"/>"#);
            first = last + 1;
        }
        xml += "</cols>";
    }
    xml + "<sheetData>"
}
