//! What a file's first rows tell: its delimiter, and its header.

use std::cmp::Reverse;

use library_kit::{Result, fail};

use super::records::Records;

const DELIMITERS: [u8; 4] = *b"\t,;|";
const SAMPLE_ROWS: usize = 200;

pub struct Row {
    line: u64,
    cells: Vec<String>,
}

impl Row {
    /// Up to its last cell that has something in it.
    fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1)
    }
}

pub fn sample(text: &str, delimiter: u8, first_line: u64) -> Vec<Row> {
    let mut records = Records::new(text, delimiter, first_line);
    // What is wrong with a row is said when it is read.
    let row = || {
        records.advance().ok()?.then(|| {
            let cells = (0..records.width()).map(|column| records.text(column).into()).collect();
            Row { line: records.line(), cells }
        })
    };
    std::iter::from_fn(row).take(SAMPLE_ROWS).collect()
}

/// How well a delimiter splits the sample.
struct Fit {
    delimiter: u8,
    /// The share of rows that it splits alike.
    alike: f32,
    /// Whether it splits the first row, and nearly every other.
    is_everywhere: bool,
}

impl Fit {
    fn of(text: &str, delimiter: u8) -> Self {
        let counts: Vec<_> = sample(text, delimiter, 1).iter().map(|it| it.cells.len()).collect();
        let split = || counts.iter().filter(|&&count| count > 1);
        let most_alike = split().map(|count| split().filter(|it| *it == count).count()).max();
        let (most_alike, is_in_first) = (most_alike.unwrap_or(0), counts.first() > Some(&1));
        // A mark that the first row lacks, and most others too, is a part of some cells' text.
        let is_stray = !is_in_first && most_alike * 2 < counts.len() && most_alike < 2;
        Self {
            delimiter,
            alike: if is_stray { 0.0 } else { most_alike as f32 / counts.len().max(2) as f32 },
            is_everywhere: is_in_first && split().count() * 10 >= counts.len().max(2) * 9,
        }
    }
}

/// The one that splits the rows most alike.
pub fn delimiter(text: &str) -> Result<u8> {
    let mut fits = DELIMITERS.map(|delimiter| Fit::of(text, delimiter));
    fits.sort_by(|a, b| b.alike.total_cmp(&a.alike));
    let [best, next, ..] = fits;
    // Decimal commas can be more regular than the `;` between cells.
    let is_rivalled = best.alike == next.alike || (best.delimiter == b',' && next.is_everywhere);
    match best.delimiter {
        _ if best.alike == 0.0 => Ok(b','),
        one if is_rivalled && one != b'\t' => fail!(
            InvalidDocument,
            "The CSV can be split at `{}` or at `{}`. Say which with {{ delimiter }}.",
            one as char,
            (next.delimiter as char).escape_default()
        ),
        one => Ok(one),
    }
}

/// The second row, if the first has gaps where that has names, and numbers stand below those.
fn header_below_gaps<'r>(first: &Row, rest: &'r [Row]) -> Option<&'r Row> {
    let (second, below) = rest.split_first()?;
    let is_number = |cell: &String| cell.trim().starts_with(|c: char| c.is_ascii_digit());
    let is_blank = |cell: &String| cell.trim().is_empty();
    let has_gaps = first.cells[..first.width()].iter().skip(1).any(is_blank);
    let has_names = !second.cells[..second.width()].iter().any(|it| is_blank(it) || is_number(it));
    let has_numbers = below.first()?.cells.iter().any(is_number);
    (has_gaps && has_names && has_numbers && second.width() >= first.width()).then_some(second)
}

/// Fails if the first row is narrower than most of those below it.
pub fn check_for_title(rows: &[Row]) -> Result<()> {
    let Some((first, rest)) = rows.split_first() else { return Ok(()) };
    let wider: Vec<_> = rest.iter().filter(|row| row.width() > first.width()).collect();
    let is_title = wider.len() * 2 > rest.len() || (first.width() == 1 && wider.len() > 1);
    let widest = wider.iter().min_by_key(|row| Reverse(row.width()));
    let header = widest.filter(|_| is_title).copied().or_else(|| header_below_gaps(first, rest));
    let Some(header) = header else { return Ok(()) };
    let text: String = first.cells[..first.width()].join(", ").chars().take(60).collect();
    fail!(
        InvalidDocument,
        "Line {} of the CSV (`{text}`) looks like a title, since line {} has more columns. If the header is \
         on that line, pass {{ skipRows: {} }}. If line {0} is the header, pass {{ skipRows: 0 }}.",
        first.line,
        header.line,
        header.line - 1
    )
}

/// The name of each column that has a name or a value.
pub fn names(rows: &[Row]) -> Vec<Option<String>> {
    let Some((header, rest)) = rows.split_first() else { return Vec::new() };
    let is_used = |index| {
        rest.iter().any(|row| row.cells.get(index).is_some_and(|it: &String| !it.trim().is_empty()))
    };
    let name = |(index, cell): (usize, &String)| match cell.trim() {
        "" => is_used(index).then(|| format!("column_{}", index + 1)),
        name => Some(name.to_owned()),
    };
    header.cells.iter().enumerate().map(name).collect()
}

/// Whether it was typed with a space after each delimiter, or to line its columns up.
pub fn is_padded(rows: &[Row]) -> bool {
    rows.first().is_some_and(|Row { cells, .. }| {
        let has_space = |pair: &[String]| pair[0].ends_with(' ') || pair[1].starts_with(' ');
        cells.len() > 1 && cells.windows(2).all(has_space)
    })
}
