//! What the operator hands over: files, standard input and JSON.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde_json::value::RawValue;
use turnbox_core::workspace::decode_text;

use super::Exit;

/// The text of a file, or of standard input. None if it has more than `limit` bytes.
pub fn text(path: Option<&Path>, limit: usize) -> Exit<Option<String>> {
    let name = path.map_or("Standard input".into(), Path::to_string_lossy);
    let mut bytes = Vec::new();
    let most = (limit as u64).saturating_add(1);
    let read = match path {
        Some(path) => File::open(path).and_then(|file| file.take(most).read_to_end(&mut bytes)),
        None => io::stdin().take(most).read_to_end(&mut bytes),
    };
    if read.map_err(|cause| usage!("{name} cannot be read: {cause}. Check the path."))? > limit {
        return Ok(None);
    }
    let unreadable = |_| {
        usage!("{name} is not text in UTF-8, or UTF-16 with a byte order mark. Save it as UTF-8.")
    };
    // A NUL is legal in a JavaScript string, and some bundles have one.
    match std::str::from_utf8(&bytes) {
        Ok(text) if !text.chars().take(2).any(|c| c == '\0') => {
            Ok(Some(text.trim_start_matches('\u{feff}').to_owned()))
        }
        _ => decode_text(&name, &bytes).map(Some).map_err(unreadable),
    }
}

pub fn json(name: &str, text: String) -> Exit<Box<RawValue>> {
    RawValue::from_string(text).map_err(|problem| {
        usage!("{name} is not valid JSON: {problem}. In a shell, put it in single quotes: '{{\"a\": 1}}'.")
    })
}
