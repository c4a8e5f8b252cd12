//! A sheet's rectangle of cells, as it is filled.

use super::{Cell, Sheet};
use crate::Result;
use crate::address::Address;
use crate::room::{OVERHEAD, Room};

const ROW_BYTES: usize = 3 * size_of::<Vec<Cell>>() + OVERHEAD;

pub(super) struct Grid<'a> {
    sheet: Sheet,
    width: usize,
    room: &'a Room,
    /// The room that the rectangle has taken.
    bytes: usize,
}

impl<'a> Grid<'a> {
    pub(super) fn new(name: &str, hidden: bool, room: &'a Room) -> Result<Self> {
        room.take(name.len() + 8 * size_of::<Sheet>())?;
        let sheet = Sheet { name: name.to_owned(), rows: Vec::new(), hidden };
        Ok(Self { sheet, width: 0, room, bytes: 0 })
    }

    pub(super) fn name(&self) -> &str {
        &self.sheet.name
    }

    /// An empty cell takes no room, however far out it is.
    pub(super) fn set(&mut self, at: Address, cell: Cell) -> Result<()> {
        match &cell {
            Cell::Empty => return Ok(()),
            Cell::Text(text) => (self.room.take(text.capacity() + OVERHEAD))
                .map_err(|cause| at.blame(self.name(), &cause))?,
            _ => {}
        }
        if at.row >= self.sheet.rows.len() || at.column >= self.width {
            self.grow(at)?;
        }
        let row = &mut self.sheet.rows[at.row];
        if row.len() <= at.column {
            widen(row, self.width);
        }
        row[at.column] = match cell {
            Cell::Number(number) if !number.is_finite() => Cell::Text("#NUM!".to_owned()),
            cell => cell,
        };
        Ok(())
    }

    fn grow(&mut self, at: Address) -> Result<()> {
        let height = self.sheet.rows.len().max(at.row.saturating_add(1));
        let width = self.width.max(at.column.saturating_add(1));
        let row_bytes = width.saturating_mul(size_of::<Cell>()).saturating_add(ROW_BYTES);
        let bytes = row_bytes.saturating_mul(height);
        self.room.take(bytes - self.bytes).map_err(|cause| {
            let size = format!("with {height} rows of {width} columns, {cause}");
            at.blame(self.name(), &format!("{size} If this cell is a stray one, delete it."))
        })?;
        (self.bytes, self.width) = (bytes, width);
        self.sheet.rows.resize_with(height, Vec::new);
        Ok(())
    }

    pub(super) fn finish(mut self) -> Sheet {
        self.sheet.rows.iter_mut().for_each(|row| widen(row, self.width));
        self.sheet
    }
}

fn widen(row: &mut Vec<Cell>, width: usize) {
    row.reserve_exact(width - row.len());
    row.resize(width, Cell::Empty);
}
