use std::collections::BTreeMap;

use office_files::{Cell, NewCell, NewSheet, read_sheets, write_xlsx};

use crate::{ROOM, assert_refused};

fn sheet(name: &str, rows: Vec<Vec<NewCell>>) -> NewSheet {
    NewSheet { name: name.to_owned(), rows, ..NewSheet::default() }
}

fn write(cell: NewCell) -> Result<Vec<u8>, String> {
    write_xlsx(&[sheet("May", vec![vec![NewCell::Empty, cell]])], ROOM)
}

fn formula(text: &str) -> NewCell {
    NewCell::Formula(text.to_owned())
}

fn random_cell(random: &mut fastrand::Rng) -> (NewCell, Cell) {
    let pieces =
        ["=", "_x0041_", "_x0041", "_", "\0", "\r\n", " ", "<&>\"'", "é😀", "\u{FFFF}", "1"];
    match random.u8(..5) {
        0 => (NewCell::Empty, Cell::Empty),
        1 => [true, false].map(|it| (NewCell::Bool(it), Cell::Bool(it)))[random.usize(..2)].clone(),
        2 => {
            let number = f64::from_bits(random.u64(..f64::MAX.to_bits()));
            let number = if random.bool() { number } else { f64::from(random.i32(..)) / 100.0 };
            (NewCell::Number(number), Cell::Number(number))
        }
        3 => {
            let milliseconds = random.i64(-2_000_000_000_000..250_000_000_000_000);
            let iso = jiff::Timestamp::from_millisecond(milliseconds).unwrap().to_string();
            (NewCell::Date(milliseconds as f64), Cell::Text(iso.replace('Z', "")))
        }
        _ => {
            let text: String = (0..random.u8(..6)).filter_map(|_| random.choice(pieces)).collect();
            (NewCell::Text(text.clone()), Cell::Text(text))
        }
    }
}

#[test]
fn what_is_written_reads_back() {
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        // The first is long enough for cells to straddle the reader's buffer.
        let height = if seed == 0 { 5000 } else { random.usize(1..10) };
        let width = random.usize(2..30).min(if seed == 0 { 5 } else { 30 });
        let mut row = || {
            let cells = (0..width).map(|_| random_cell(&mut random));
            cells.chain([(NewCell::Bool(true), Cell::Bool(true))]).unzip()
        };
        let (rows, expected): (_, Vec<Vec<Cell>>) = (0..height).map(|_| row()).unzip();
        let file = write_xlsx(&[sheet("<\"é&", rows), sheet("b", vec![])], ROOM).unwrap();
        let sheets = read_sheets(&file, ROOM).unwrap();
        assert_eq!((&*sheets[0].name, &sheets[0].rows), ("<\"é&", &expected), "seed {seed}");
        assert!(sheets[1].rows.is_empty());
    }
}

#[test]
fn the_same_sheets_give_the_same_bytes() {
    assert_eq!(write(NewCell::Date(0.0)), write(NewCell::Date(0.0)));
}

#[test]
fn a_formula_has_no_stale_value_and_newer_functions_get_their_prefix() {
    let file = write(formula("=SUM(A1)&concat(\"IFS(;\",'a)'!A1,{1;2})")).unwrap();
    let stored = "=SUM(A1)&_xlfn.CONCAT(\"IFS(;\",'a)'!A1,{1;2})";
    assert_eq!(read_sheets(&file, ROOM).unwrap()[0].rows[0][1], Cell::Text(stored.to_owned()));
}

#[test]
fn a_bad_cell_is_refused_with_its_place() {
    assert_refused(
        write(NewCell::Number(f64::NAN)),
        "Sheet `May`, cell B1: a number must be finite",
    );
    assert_refused(write(NewCell::Date(f64::NAN)), "a date must be valid");
    assert_refused(write(NewCell::Text("😀".repeat(16_384))), "32768 characters");
    assert_refused(write(formula("SUM(A1")), "do not pair up");
    assert_refused(write(formula("SUM(A1;A2)")), "Use commas");
}

#[test]
fn a_bad_sheet_is_refused() {
    let named = |names: &[&str]| {
        write_xlsx(&names.iter().map(|name| sheet(name, vec![])).collect::<Vec<_>>(), ROOM)
    };
    assert_refused(named(&[]), "needs a sheet");
    assert_refused(named(&[""]), "1 to 31");
    assert_refused(named(&["a/b"]), "cannot hold '/'");
    assert_refused(named(&["May", "MAY"]), "an earlier sheet");
    assert_refused(write_xlsx(&[sheet("a", vec![vec![]; 1_048_577])], ROOM), "1048577 rows");
    let wide = vec![vec![NewCell::Empty; 16_385]];
    assert_refused(write_xlsx(&[sheet("a", wide)], ROOM), "row 1 has 16385 cells");
}

#[test]
fn cells_deserialize_from_plain_values() {
    let (date, sum) = (BTreeMap::from([("date", 5)]), BTreeMap::from([("formula", "A1")]));
    let packed = rmp_serde::to_vec(&((), true, -1, "=A1", date, sum)).unwrap();
    let (number, text) = (NewCell::Number(-1.0), NewCell::Text("=A1".to_owned()));
    let expected =
        [NewCell::Empty, NewCell::Bool(true), number, text, NewCell::Date(5.0), formula("A1")];
    assert_eq!(rmp_serde::from_slice::<Vec<NewCell>>(&packed).unwrap(), expected);

    let other = rmp_serde::to_vec(&BTreeMap::from([("value", 5)])).unwrap();
    let result = rmp_serde::from_slice::<NewCell>(&other).map_err(|cause| cause.to_string());
    assert_refused(result, "{date} or {formula}");
}
