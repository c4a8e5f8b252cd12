//! What a person has approved for always: a file for each, which deleting withdraws.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{create_folder, hash, replace_file, unusable};
use crate::error::Result;
use crate::gate::Remembered;

const FORMAT: u32 = 1;

pub(crate) struct Approvals(PathBuf);

impl Approvals {
    pub fn new(folder: &Path) -> Self {
        Self(folder.to_owned())
    }

    /// The file's name is the hash of its text, so one of another format is never taken for it.
    fn entry(&self, approved: &Value) -> (PathBuf, String) {
        let text = json!({ "format": FORMAT, "approved": approved }).to_string();
        (self.0.join(format!("{}.json", hash(text.as_bytes()))), text)
    }
}

impl Remembered for Approvals {
    fn has(&self, approved: &Value) -> bool {
        fs::metadata(self.entry(approved).0).is_ok()
    }

    fn add(&self, approved: &Value) -> Result<()> {
        let (path, text) = self.entry(approved);
        create_folder(&self.0)?;
        replace_file(&path, text.as_bytes()).map_err(|cause| unusable(&path, &cause))
    }
}
