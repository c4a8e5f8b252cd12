//! What a file says of itself.

use crate::Result;
use crate::format::File;
use crate::package::Package;
use crate::tree::Node;

const KEYS: [&str; 7] =
    ["title", "author", "subject", "keywords", "creator", "created", "modified"];
const MAX_CHARACTERS: usize = 500;

/// As in a PDF, the author is a person and the creator is a program.
pub(crate) fn of(file: &File<'_>) -> Result<Vec<(String, String)>> {
    Ok(match file {
        File::Docx(package, _)
        | File::Pptx(package, _)
        | File::Xlsx(package, _)
        | File::Xlsb(package) => ooxml(package)?,
        File::Odt(package) | File::Odp(package) | File::Ods(package) => {
            odf(package.optional("meta.xml")?.get("meta"))
        }
        File::Xls(_) => Vec::new(),
    })
}

/// An xls file's metadata comes from the parse that gives its cells.
pub(crate) fn of_xls(file: calamine::WorkbookProperties) -> Vec<(String, String)> {
    let calamine::WorkbookProperties { title, creator, subject, keywords, .. } = file;
    let values = [title, creator, subject, keywords, file.application, file.created, file.modified];
    named(values.map(Option::unwrap_or_default))
}

fn ooxml(package: &Package<'_>) -> Result<Vec<(String, String)>> {
    let links = package.links("")?;
    let core = package.optional(links.of_kind("core-properties").unwrap_or("docProps/core.xml"))?;
    let program = package.optional("docProps/app.xml")?.get("Application").text();
    let [title, author, subject, keywords, created, modified] =
        ["title", "creator", "subject", "keywords", "created", "modified"]
            .map(|name| core.get(name).text());
    Ok(named([title, author, subject, keywords, program, created, modified]))
}

fn odf(meta: &Node) -> Vec<(String, String)> {
    let author = if meta.get("initial-creator").exists() { "initial-creator" } else { "creator" };
    let names = ["title", author, "subject", "keyword", "generator", "creation-date", "date"];
    named(names.map(|name| meta.all(name).map(Node::text).collect::<Vec<_>>().join(", ")))
}

fn named(values: [String; 7]) -> Vec<(String, String)> {
    let values = values.iter().map(|value| value.trim().chars().take(MAX_CHARACTERS).collect());
    let entries = KEYS.map(str::to_owned).into_iter().zip(values);
    entries.filter(|(_, value): &(String, String)| !value.is_empty()).collect()
}
