//! A table in an OpenDocument text, slide or chart.

use std::iter::repeat_n;
use std::mem::take;

use super::Odf;
use crate::Result;
use crate::tree::Node;

const CELL_BYTES: usize = 3 * size_of::<String>();

impl Odf<'_, '_> {
    pub(super) fn table(&mut self, table: &Node) -> Result<()> {
        let mut rows = Vec::new();
        self.rows(table, &mut rows)?;
        self.out.ragged_table(rows)
    }

    fn rows(&mut self, parent: &Node, rows: &mut Vec<Vec<String>>) -> Result<()> {
        for row in parent.children() {
            if row.name() != "table-row" {
                self.rows(row, rows)?;
                continue;
            }
            // An embedded sheet is padded with a great many empty rows and cells.
            let (mut cells, mut gap) = (Vec::new(), 0usize);
            for cell in row.children().iter().filter(|it| it.name().ends_with("table-cell")) {
                let count = cell.number("number-columns-repeated").unwrap_or(1);
                let text = self.nested(cell.children())?;
                if text.is_empty() && count > 1 {
                    gap = gap.saturating_add(count);
                    continue;
                }
                self.out.add_cell(&mut cells, String::new(), take(&mut gap))?;
                self.out.room.take(count.saturating_mul(text.len() + CELL_BYTES))?;
                cells.extend(repeat_n(text, count));
            }
            let is_empty = cells.iter().all(String::is_empty);
            let count = row.number("number-rows-repeated").filter(|_| !is_empty).unwrap_or(1usize);
            let bytes: usize = cells.iter().map(|text| text.len() + CELL_BYTES).sum();
            self.out.room.take(count.saturating_mul(bytes + CELL_BYTES))?;
            rows.extend(repeat_n(cells, count));
        }
        Ok(())
    }
}
