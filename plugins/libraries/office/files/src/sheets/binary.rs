//! The cells of xls and xlsb files. calamine cannot be told how much memory it may use, so a first
//! pass over a file's records takes the room that it will need.

use std::io::{self, BufReader, Cursor, Read};

use calamine::{Data, Reader, SheetType, SheetVisible, Xls, XlsError, XlsOptions, Xlsb};

use super::dates::Shown;
use super::grid::Grid;
use super::{Cell, Sheet};
use crate::address::Address;
use crate::format::ENCRYPTED;
use crate::package::Package;
use crate::room::{OVERHEAD, Room};
use crate::{Result, damaged, metadata};

const END: u16 = 0x0A;
const PASSWORD: u16 = 0x2F;
const CONTINUE: u16 = 0x3C;
const STRING_TABLE: u16 = 0xFC;
const STRING_CELL: u16 = 0xFD;

type Metadata = Vec<(String, String)>;

pub(crate) fn xls(bytes: &[u8], room: &Room) -> Result<(Vec<Sheet>, Metadata)> {
    room.take(bytes.len().saturating_mul(8))?;
    // calamine copies a shared string into each of its cells, and again when asked for a sheet.
    room.take(shared_string_bytes(&workbook_stream(bytes).map_err(damaged)?)?.saturating_mul(2))?;
    let mut options = XlsOptions::default();
    options.max_cells = room.left() / (6 * size_of::<Data>());
    let refusal = |cause| match cause {
        XlsError::CellLimitExceeded { requested, .. } => {
            format!("with {requested} cells, {}", room.exceeded())
        }
        cause => damaged(cause),
    };
    let mut file = Xls::new_with_options(Cursor::new(bytes), options).map_err(refusal)?;
    let mut sheets = Vec::new();
    for tab in file.sheets_metadata().to_vec() {
        let mut grid = Grid::new(&tab.name, tab.visible != SheetVisible::Visible, room)?;
        if tab.typ != SheetType::ChartSheet {
            let range = file.worksheet_range(&tab.name).map_err(refusal)?;
            room.take(range.width() * range.height() * 2 * size_of::<Data>())?;
            let (top, left) = range.start().unwrap_or_default();
            for (row, column, data) in range.used_cells() {
                let at = Address { row: row + top as usize, column: column + left as usize };
                grid.set(at, cell(data.clone(), file.has_1904_epoch()))?;
            }
        }
        sheets.push(grid.finish());
    }
    Ok((sheets, metadata::of_xls(file.workbook_properties().unwrap_or_default())))
}

fn workbook_stream(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let (mut file, mut stream) = (cfb::CompoundFile::open(Cursor::new(bytes))?, Vec::new());
    let name = if file.is_stream("Workbook") { "Workbook" } else { "Book" };
    file.open_stream(name)?.read_to_end(&mut stream)?;
    Ok(stream)
}

fn records(mut stream: &[u8]) -> impl Iterator<Item = (u16, &[u8])> + Clone {
    std::iter::from_fn(move || {
        let (&[a, b, c, d], rest) = stream.split_first_chunk()?;
        let data;
        (data, stream) = rest.split_at_checked(u16::from_le_bytes([c, d]).into())?;
        Some((u16::from_le_bytes([a, b]), data))
    })
}

/// How many bytes of text the cells of an xls file take from its table of strings.
fn shared_string_bytes(stream: &[u8]) -> Result<usize> {
    if records(stream).take_while(|(kind, _)| *kind != END).any(|(kind, _)| kind == PASSWORD) {
        return Err(ENCRYPTED.to_owned());
    }
    let mut table = records(stream).skip_while(|(kind, _)| *kind != STRING_TABLE);
    let mut data = table.next().and_then(|(_, data)| data.get(8..)).unwrap_or_default();
    let mut more = table.take_while(|(kind, _)| *kind == CONTINUE).map(|(_, data)| data);
    let sizes: Vec<_> = std::iter::from_fn(|| skip_string(&mut data, &mut more)).collect();
    let cells = records(stream).filter(|(kind, _)| *kind == STRING_CELL);
    let indexes =
        cells.filter_map(|(_, data)| Some(u32::from_le_bytes(*data.get(6..)?.first_chunk()?)));
    let sizes = indexes.filter_map(|index| sizes.get(index as usize));
    Ok(sizes.fold(0, |sum: usize, size| sum.saturating_add(*size as usize + OVERHEAD)))
}

/// Steps over a string, which may run on into more records, and gives about its size in UTF-8.
fn skip_string<'a>(data: &mut &'a [u8], more: &mut impl Iterator<Item = &'a [u8]>) -> Option<u32> {
    if data.is_empty() {
        *data = more.next()?;
    }
    let mut number = |bytes: usize| {
        let digits = data.split_off(..bytes)?.iter().rev();
        Some(digits.fold(0, |sum, byte| sum << 8 | usize::from(*byte)))
    };
    let (length, flags) = (number(2)?, number(1)?);
    let runs = if flags & 8 == 0 { 0 } else { number(2)? };
    let mut extra = (4 * runs).saturating_add(if flags & 4 == 0 { 0 } else { number(4)? });
    let (mut left, mut width) = (length, 1 + (flags & 1));
    while left * width > data.len() {
        left -= data.len() / width;
        *data = more.next()?;
        width = 1 + usize::from(data.split_off_first()? & 1);
    }
    *data = &data[left * width..];
    while extra > data.len() {
        extra -= data.len();
        *data = more.next()?;
    }
    *data = &data[extra..];
    Some((length * (2 + (flags & 1))) as u32)
}

pub(crate) fn xlsb(package: &Package<'_>) -> Result<Vec<Sheet>> {
    let room = package.room;
    // calamine has its own index of the zip.
    room.take(package.names().map(|name| 3 * name.len() + 600).sum())?;
    for part in package.names() {
        let is_held = ["/workbook.bin", "/sharedstrings.bin", "/styles.bin", ".rels"]
            .iter()
            .any(|end| part.ends_with(end));
        if is_held {
            let size = package.unpack(part, |it| io::copy(it, &mut io::sink()).map_err(damaged))?;
            room.take(usize::try_from(size).unwrap_or(usize::MAX).saturating_mul(6))?;
        }
        if part.ends_with(".bin") && (is_held || part.contains("sheets/sheet")) {
            let longest = package.unpack(part, |source| Ok(longest_record(source)))?;
            room.take(longest * 4).map_err(|cause| format!("part `{part}`: {cause}"))?;
        }
    }
    let mut file = Xlsb::new(Cursor::new(package.bytes)).map_err(damaged)?;
    let (mut sheets, is_1904) = (Vec::new(), file.has_1904_epoch());
    for tab in file.sheets_metadata().to_vec() {
        let mut grid = Grid::new(&tab.name, tab.visible != SheetVisible::Visible, room)?;
        if tab.typ == SheetType::WorkSheet {
            let refusal = |cause| format!("sheet `{}`: {}", tab.name, damaged(cause));
            let mut cells = file.worksheet_cells_reader(&tab.name).map_err(refusal)?;
            while let Some(next) = cells.next_cell().map_err(refusal)? {
                let (row, column) = next.get_position();
                let at = Address { row: row as usize, column: column as usize };
                grid.set(at, cell(next.get_value().clone().into(), is_1904))?;
            }
        }
        sheets.push(grid.finish());
    }
    Ok(sheets)
}

/// The longest length that a record of an xlsb part claims, which calamine allocates on trust.
fn longest_record(source: &mut dyn Read) -> usize {
    let (mut bytes, mut longest) = (BufReader::new(source).bytes().map_while(Result::ok), 0);
    loop {
        let mut number = |most: usize| {
            let mut sum = 0;
            for index in 0..most {
                let byte = bytes.next()?;
                sum |= usize::from(byte & 0x7F) << (7 * index);
                if byte < 0x80 {
                    break;
                }
            }
            Some(sum)
        };
        let Some((_kind, length)) = number(2).zip(number(4)) else { return longest };
        longest = longest.max(length);
        bytes.by_ref().take(length).for_each(drop);
    }
}

fn cell(data: Data, is_1904: bool) -> Cell {
    match data {
        Data::Empty => Cell::Empty,
        Data::Bool(value) => Cell::Bool(value),
        Data::Int(number) => Cell::Number(number as f64),
        Data::Float(number) => Cell::Number(number),
        Data::String(text) => Cell::Text(text),
        Data::DateTime(days) if days.is_duration() => Shown::Duration.cell(days.as_f64(), is_1904),
        Data::DateTime(days) => Shown::Date.cell(days.as_f64(), is_1904),
        other => Cell::Text(other.to_string()),
    }
}
