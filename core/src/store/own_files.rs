//! Reading and writing turnbox's own files.

use std::io::{ErrorKind, Write};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::Value;
use turnbox_gate::{Error, Result, error, fail};

use crate::os;

/// Refuses what a later turnbox stored, rather than misread or damage it.
pub fn refuse_newer(path: &Path, found: u64, known: u32) -> Result<()> {
    if found > known.into() {
        fail!(
            Unavailable,
            "{} has format {found}, and this turnbox knows only up to {known}. Upgrade turnbox, or \
             set TURNBOX_HOME to another folder.",
            path.display()
        );
    }
    Ok(())
}

/// Reads a JSON file whose field `format` is at most `known`. None if there is no such file. The
/// inner error says that it is damaged.
pub fn read_versioned<T: DeserializeOwned>(
    path: &Path,
    known: u32,
) -> Result<Option<serde_json::Result<T>>> {
    read_file(path)?.map(|json| parse_versioned(path, &json, known)).transpose()
}

/// None if there is no such file.
pub fn read_file(path: &Path) -> Result<Option<Vec<u8>>> {
    match std::fs::read(path).map_err(|cause| (cause.kind(), cause)) {
        Err((ErrorKind::NotFound | ErrorKind::NotADirectory, _)) => Ok(None),
        read => read.map(Some).map_err(|(_, cause)| unusable(path, &cause)),
    }
}

/// As [`read_versioned`], for what has been read already.
pub fn parse_versioned<T: DeserializeOwned>(
    path: &Path,
    json: &[u8],
    known: u32,
) -> Result<serde_json::Result<T>> {
    let fields = serde_json::from_slice::<Value>(json);
    let format = fields.as_ref().ok().and_then(|it| it["format"].as_u64());
    refuse_newer(path, format.unwrap_or(0), known)?;
    Ok(fields.and_then(serde_json::from_value))
}

/// Says that one of turnbox's own files cannot be used.
pub fn unusable(path: &Path, cause: &std::io::Error) -> Error {
    let is_full = matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
    let fix = if is_full { "Its disk is full; free some space there" } else { "Make it writable" };
    error!(
        Unavailable,
        "turnbox cannot keep its state in {}: {cause}. {fix}, or set \
         TURNBOX_HOME to another folder.",
        path.display()
    )
}

pub fn create_folder(path: &Path) -> Result<()> {
    os::create_private_folder(path).map_err(|cause| unusable(path, &cause))
}

/// Writes one of turnbox's own files so that a reader finds the old one or the new one, whole.
pub fn replace_file(path: &Path, content: &[u8]) -> std::io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    let mut unmoved = Some(file.into_temp_path());
    os::when_unused(|| {
        let Some(Err(failed)) = unmoved.take().map(|it| it.persist(path)) else { return Ok(()) };
        unmoved = Some(failed.path);
        Err(failed.error)
    })
}
