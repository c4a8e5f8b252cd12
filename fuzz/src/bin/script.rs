//! Any source is rewritten or refused, and every position leads back into it.

#![no_main]

use script_syntax::{Position, Script};

libfuzzer_sys::fuzz_target!(|source: &str| {
    let offsets = match Script::new(source) {
        Err(error) => vec![error.offset],
        Ok(script) => {
            let offsets = [(1, 1), (1, 25), (2, 3), (3, 9), (99, 99)]
                .map(|(line, column)| script.source_offset(line, column));
            script.calls_at(&offsets);
            script.imports.iter().map(|import| import.offset as usize).chain(offsets).collect()
        }
    };
    for offset in offsets {
        assert!(Position::of(source, offset).line as usize <= source.len() + 1);
    }
});
