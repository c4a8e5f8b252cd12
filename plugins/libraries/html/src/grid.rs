//! A table's cells in their columns, where some span several.

const MAX_COLUMN_SPAN: usize = 100;

pub struct Cell {
    pub text: String,
    pub columns: usize,
    pub rows: usize,
}

fn count(attribute: Option<&str>) -> usize {
    attribute.and_then(|count| count.trim().parse().ok()).unwrap_or(1)
}

pub fn column_span(attribute: Option<&str>) -> usize {
    count(attribute).clamp(1, MAX_COLUMN_SPAN)
}

/// A span of 0 reaches to the last row.
pub fn row_span(attribute: Option<&str>) -> usize {
    Some(count(attribute)).filter(|&rows| rows > 0).unwrap_or(usize::MAX)
}

/// Gives rows of one length. A cell that spans rows is repeated in each, and the further columns
/// that it spans are empty.
pub fn grid(rows: Vec<Vec<Cell>>) -> Vec<Vec<String>> {
    let mut grid = vec![Vec::<Option<String>>::new(); rows.len()];
    for (index, row) in rows.into_iter().enumerate() {
        let mut column = 0;
        for Cell { text, columns, rows } in row {
            column += grid[index].iter().skip(column).take_while(|taken| taken.is_some()).count();
            let end = column + columns;
            for line in grid.iter_mut().skip(index).take(rows) {
                line.resize(line.len().max(end), None);
                line[column..end].fill(Some(String::new()));
                line[column] = Some(text.clone());
            }
            column = end;
        }
    }
    let width = grid.iter().map(Vec::len).max().unwrap_or(0);
    let filled = |mut line: Vec<Option<String>>| {
        line.resize(width, None);
        line.into_iter().map(Option::unwrap_or_default).collect()
    };
    grid.into_iter().map(filled).collect()
}
