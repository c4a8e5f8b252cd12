//! The library for CSV, YAML, TOML, XML, archives and diffs.

mod archive;
mod compression;
mod csv;
mod text;
mod toml;
mod xml;
mod yaml;

use library_kit::{Result, library};
use similar::TextDiff;

library! {
    "csv.open" => csv::open,
    "csv.parse" => csv::parse,
    "csv.close" => csv::close,
    "csv.stringify" => csv::stringify,
    "diff.unified" => unified,
    "gzip.compress" => compression::compress,
    "gzip.decompress" => compression::decompress,
    "tar.read" => archive::read_tar,
    "tar.write" => archive::write_tar,
    "toml.parse" => toml::parse,
    "toml.stringify" => toml::stringify,
    "xml.parse" => xml::parse,
    "xml.stringify" => xml::stringify,
    "yaml.parse" => yaml::parse,
    "yaml.stringify" => yaml::stringify,
    "zip.read" => archive::read_zip,
    "zip.write" => archive::write_zip,
}

/// As in git, only a line feed ends a line.
fn unified((before, after, path, context): (&str, &str, &str, usize)) -> Result<String> {
    let [before, after] = [before, after].map(|it| it.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().newline_terminated(true).diff_slices(&before, &after);
    let (old, new) = (format!("a/{path}"), format!("b/{path}"));
    Ok(diff.unified_diff().context_radius(context).header(&old, &new).to_string())
}
