//! Any source is rewritten or refused, and every position leads back into it.

#![no_main]

use script_syntax::{Position, Script};

/// oxc reads what follows a `<` twice, so nested ones end only at a run's limit of memory or time.
const MAX_ANGLES: usize = 12;

libfuzzer_sys::fuzz_target!(|source: &str| {
    // A `__PURE__` can fail one of oxc's debug assertions, which the isolate is built without.
    if source.matches('<').count() > MAX_ANGLES || source.contains("__PURE__") {
        return;
    }
    let offsets = match Script::new(source) {
        Err(error) => vec![error.offset],
        Ok(script) => {
            let offsets = [(1, 1), (1, 25), (2, 3), (3, 9), (99, 99)]
                .map(|(line, column)| script.source_offset(line, column));
            script.calls_at(&offsets);
            script.imports.iter().map(|import| import.offset).chain(offsets).collect()
        }
    };
    for offset in offsets {
        assert!(Position::of(source, offset).line as usize <= source.len() + 1);
    }
});
