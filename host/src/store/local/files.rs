//! Documents as files in the state folder.

use std::path::PathBuf;
use std::{fs, io};

use turnbox_core::store::{Folders, create_folder, read_file, replace_file, unusable};
use turnbox_gate::Result;

use crate::store::Documents;

impl Documents for Folders {
    fn read(&self, folder: &str, name: &str) -> Result<Option<Vec<u8>>> {
        read_file(&self.place(folder, name))
    }

    fn list(&self, folder: &str) -> Result<Vec<(String, Vec<u8>)>> {
        let path = self.home().join(folder);
        let entries = match fs::read_dir(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(|cause| unusable(&path, &cause))?,
        };
        let mut all = Vec::new();
        for file in entries.flatten().map(|entry| entry.file_name()) {
            if let Some(name) = file.to_str().and_then(|it| it.strip_suffix(".json")) {
                all.extend(self.read(folder, name)?.map(|json| (name.to_owned(), json)));
            }
        }
        all.sort();
        Ok(all)
    }

    fn write(&self, folder: &str, name: &str, json: &str) -> Result<()> {
        let path = self.place(folder, name);
        create_folder(&path.with_file_name(""))?;
        replace_file(&path, json.as_bytes()).map_err(|cause| unusable(&path, &cause))
    }

    fn remove(&self, folder: &str, name: &str) -> Result<()> {
        let path = self.place(folder, name);
        fs::remove_file(&path).map_err(|cause| unusable(&path, &cause))
    }

    fn place(&self, folder: &str, name: &str) -> PathBuf {
        let mut path = self.home().to_owned();
        path.extend(folder.split('/'));
        path.join(format!("{name}.json"))
    }
}
