//! Summarises a CSV file, so that an agent need not read its rows.

mod column;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnbox_guest::{Error, Result, workspace};

use crate::column::{Column, Tally};

turnbox_guest::plugin! {
    capabilities: ["read"],
    tools: [
        /// Profiles a CSV or TSV file with a header row: each column's type, empty cells, range
        /// and commonest values.
        csv_profile,
    ],
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Input {
    /// The file, relative to the workspace.
    path: String,
    /// What separates fields. By default, whichever of `,`, `;`, tab and `|` the header has most of.
    delimiter: Option<char>,
}

#[derive(Serialize, JsonSchema)]
struct Profile {
    delimiter: char,
    /// Not counting the header.
    rows: usize,
    /// How many rows have more or fewer fields than the header.
    ragged_rows: usize,
    columns: Vec<Column>,
}

fn csv_profile(Input { path, delimiter }: Input) -> Result<Profile> {
    let text = workspace::read(&path)?;
    let delimiter = match delimiter {
        None => likeliest_delimiter(&text),
        Some(given) if given.is_ascii() => given as u8,
        Some(_) => return Err(Error::bad_request("`delimiter` must be an ASCII character.")),
    };
    let mut reader = reader(&text, delimiter);
    let mut tallies: Vec<_> = reader.headers()?.iter().map(Tally::new).collect();
    let (mut rows, mut ragged_rows) = (0, 0);
    for record in reader.records() {
        let record = record?;
        rows += 1;
        ragged_rows += usize::from(record.len() != tallies.len());
        for (index, tally) in tallies.iter_mut().enumerate() {
            tally.add(record.get(index).unwrap_or_default().trim());
        }
    }
    let columns = tallies.into_iter().map(Column::from).collect();
    Ok(Profile { delimiter: delimiter.into(), rows, ragged_rows, columns })
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(delimiter).flexible(true).from_reader(text.as_bytes())
}

fn likeliest_delimiter(text: &str) -> u8 {
    let fields = |&delimiter: &u8| reader(text, delimiter).headers().map_or(0, |names| names.len());
    // Of equals, the last wins.
    b"|\t;,".iter().copied().max_by_key(fields).unwrap_or(b',')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::column::Kind;

    #[test]
    fn columns_are_typed_whatever_the_delimiter() -> Result<()> {
        let text = "\u{feff}id;\"a,b\";ok;note\r\n1;1.5;true;NaN\r\n2;3;FALSE\r\n";
        turnbox_guest::testing::put("a.csv", text);
        let profile = csv_profile(Input { path: "a.csv".into(), delimiter: None })?;
        assert_eq!((profile.delimiter, profile.rows, profile.ragged_rows), (';', 2, 1));
        let kinds: Vec<_> = profile.columns.iter().map(|column| column.kind).collect();
        assert_eq!(kinds, [Kind::Integer, Kind::Number, Kind::Boolean, Kind::Text]);
        assert_eq!((profile.columns[1].mean, profile.columns[3].empty), (Some(2.25), 1));
        Ok(())
    }
}
