//! CSV, which is read piece by piece so that a file of any size fits.

mod layout;
mod records;
mod write;

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use library_kit::{Open, Packed, Result, error, fail};
use serde::Deserialize;

use self::records::Records;
pub use self::write::stringify;

/// How much text is gathered before its layout is judged.
const SAMPLE_BYTES: usize = 64 << 10;

thread_local!(static OPEN: Open<Reader> = const { Open::new("CSV") });

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Options {
    delimiter: Option<char>,
    header: Header,
    skip_rows: Option<u64>,
    encoding: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`header` must be true, false or an array of names")]
enum Header {
    IsFirstRow(bool),
    Names(Vec<String>),
}

struct Reader {
    options: Options,
    decoder: Decoder,
    /// What has been decoded and not yet split.
    text: String,
    /// The line that it starts on.
    line: u64,
    /// How much there must be before it is looked at again.
    awaited_bytes: usize,
    table: Option<Table>,
}

struct Table {
    delimiter: u8,
    /// Each column's key, unless it is left out. None if rows are arrays.
    names: Option<Vec<Option<String>>>,
    is_before_header: bool,
    is_padded: bool,
}

fn byte_of(delimiter: char) -> Result<u8> {
    match delimiter {
        '"' | '\r' | '\n' | '\u{80}'.. => {
            fail!(BadRequest, "`delimiter` cannot be {delimiter:?}. Use , ; | or a tab.")
        }
        ascii => Ok(ascii as u8),
    }
}

pub fn open((id, options): (u32, Options)) -> Result<()> {
    let encoding = match &options.encoding {
        None => UTF_8,
        Some(label) => Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            error!(
                BadRequest,
                "There is no `encoding` \"{label}\". Give a WHATWG label, such as windows-1252."
            )
        })?,
    };
    let (decoder, text) = (encoding.new_decoder(), String::new());
    let reader =
        Reader { options, decoder, text, line: 1, awaited_bytes: SAMPLE_BYTES, table: None };
    OPEN.with(|open| open.insert(id, reader));
    Ok(())
}

pub fn close((id,): (u32,)) -> Result<()> {
    OPEN.with(|open| open.close(id));
    Ok(())
}

/// Gives the rows that end in this piece. No piece means that the file has ended.
pub fn parse((id, piece): (u32, Option<&serde_bytes::Bytes>)) -> Result<Packed> {
    OPEN.with(|open| open.with(id, |reader| reader.read(piece.map(|it| &it[..]))))
}

impl Reader {
    fn read(&mut self, piece: Option<&[u8]>) -> Result<Packed> {
        let (mut rows, is_last) = (Packed::default(), piece.is_none());
        self.decode(piece.unwrap_or_default(), is_last)?;
        self.text.extend(is_last.then_some('\n'));
        self.skip_lines();
        if !is_last && self.text.len() < self.awaited_bytes {
            rows.array();
            return Ok(rows);
        }
        let table = self.table.take().map_or_else(|| self.judge(), Ok)?;
        let table = self.table.insert(table);
        let mut records = Records::new(&self.text, table.delimiter, self.line);
        table.read(&mut records, &mut rows)?;
        if is_last && records.done() < self.text.len() {
            return Err(records.unclosed());
        }
        let done = records.done();
        self.line = records.line();
        self.text.drain(..done);
        // A cell that spans many pieces is not gone through again for each.
        self.awaited_bytes = 2 * self.text.len();
        Ok(rows)
    }

    fn decode(&mut self, bytes: &[u8], is_last: bool) -> Result<()> {
        let Self { decoder, text, .. } = self;
        text.reserve(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        let (result, _) = decoder.decode_to_string_without_replacement(bytes, text, is_last);
        if self.table.is_none()
            && (text.starts_with("PK\x03\x04") || bytes.starts_with(b"\xD0\xCF\x11\xE0"))
        {
            fail!(
                InvalidDocument,
                "This is a spreadsheet or a zip, and no CSV. Use xlsx.read or zip.read."
            );
        }
        if result != DecoderResult::InputEmpty || (self.table.is_none() && text.contains('\0')) {
            let read = text.split('\0').next().unwrap_or_default();
            fail!(
                InvalidDocument,
                "Line {} of the CSV is not {} text. Say what it is, as with {{ encoding: \"windows-1252\" }} or \"utf-16le\".",
                self.line + read.matches('\n').count() as u64,
                decoder.encoding().name()
            );
        }
        Ok(())
    }

    fn skip_lines(&mut self) {
        let mut rest = self.text.as_str();
        while self.line <= self.options.skip_rows.unwrap_or(0) {
            // A return at the very end may be half of a CRLF.
            let Some(end) = rest.find(['\r', '\n']).filter(|&end| &rest[end..] != "\r") else {
                break;
            };
            rest = &rest[end + if rest[end..].starts_with("\r\n") { 2 } else { 1 }..];
            self.line += 1;
        }
        self.text.drain(..self.text.len() - rest.len());
    }

    fn judge(&mut self) -> Result<Table> {
        let mut stated = self.options.delimiter.map(byte_of).transpose()?;
        // Excel's own hint.
        if let [b's', b'e', b'p', b'=', hint @ ..0x80, b'\r' | b'\n', ..] = *self.text.as_bytes() {
            stated = stated.or(Some(hint));
            self.text.drain(..5);
        }
        let delimiter = stated.map_or_else(|| layout::delimiter(&self.text), Ok)?;
        let sample = layout::sample(&self.text, delimiter, self.line);
        let is_before_header = matches!(self.options.header, Header::IsFirstRow(true));
        if is_before_header && self.options.skip_rows.is_none() {
            layout::check_for_title(&sample)?;
        }
        let names = match &self.options.header {
            Header::IsFirstRow(has_header) => has_header.then(|| layout::names(&sample)),
            Header::Names(names) => Some(names.iter().cloned().map(Some).collect()),
        };
        Ok(Table { delimiter, names, is_before_header, is_padded: layout::is_padded(&sample) })
    }
}

impl Table {
    /// A short row has empty cells at its end.
    fn read(&mut self, records: &mut Records<'_>, rows: &mut Packed) -> Result<()> {
        if self.is_before_header {
            self.is_before_header = !records.advance()?;
        }
        let Some(names) = &self.names else {
            let (all, mut count) = (rows.array(), 0);
            while records.advance()? {
                rows.list(0..records.width(), |column, rows| {
                    records.pack(column, self.is_padded, rows)
                });
                count += 1;
            }
            rows.end(all, count);
            return Ok(());
        };
        rows.table(names.iter().flatten(), |rows| {
            while records.advance()? {
                for column in 0..names.len().max(records.width()) {
                    match names.get(column) {
                        Some(Some(_)) => records.pack(column, self.is_padded, rows),
                        _ => check_empty(records, column)?,
                    }
                }
            }
            Ok(())
        })
    }
}

fn check_empty(records: &Records<'_>, column: usize) -> Result<()> {
    let cell = records.text(column);
    if !cell.trim().is_empty() {
        fail!(
            InvalidDocument,
            "Line {} of the CSV has `{}` in a column that the header lacks. A cell may need quotation marks. \
             To take the rows as they are, pass {{ header: false }}; for a title above the header, {{ skipRows }}.",
            records.line(),
            cell.chars().take(40).collect::<String>()
        );
    }
    Ok(())
}
