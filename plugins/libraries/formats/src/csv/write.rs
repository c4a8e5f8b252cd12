//! Writing CSV in which no text becomes a formula.

use library_kit::Result;

/// Such as `-4`, `+1,234.50`, `-5%` or `-1e-7`.
fn is_signed_number(text: &str) -> bool {
    let digits = text.trim_end_matches('%').replace(',', "");
    digits.ends_with(|c: char| c.is_ascii_digit()) && digits.replace('.', "").parse::<f64>().is_ok()
}

/// A spreadsheet passes over a tab or a return before it looks for a formula's first character.
fn looks_like_formula(text: &str) -> bool {
    text.trim_start_matches(['\t', '\r']).starts_with(['=', '+', '-', '@'])
        && !is_signed_number(text)
}

pub fn stringify((rows, delimiter, has_formulas): (Vec<Vec<&str>>, char, bool)) -> Result<String> {
    let delimiter = super::byte_of(delimiter)?;
    let mut text = String::new();
    for row in &rows {
        for (index, cell) in row.iter().enumerate() {
            text.extend((index > 0).then_some(delimiter as char));
            let mark = if !has_formulas && looks_like_formula(cell) { "'" } else { "" };
            // A reader may split at another delimiter than ours, and find a formula after it.
            if cell.contains([delimiter as char, '"', '\r', '\n', ';', '\t', '|']) || row == &[""] {
                text.extend(["\"", mark, &cell.replace('"', "\"\""), "\""]);
            } else {
                text.extend([mark, cell]);
            }
        }
        text.push('\n');
    }
    Ok(text)
}
