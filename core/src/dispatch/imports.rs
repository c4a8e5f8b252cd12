//! The modules that a script imports from its workspace. They cost no call.

use std::collections::HashSet;

use turnbox_gate::need::ReadFiles;
use turnbox_gate::{Attempt, Imports, Permit, Result, fail, hint, size};

use super::answer::OneCall;
use crate::workspace::{Files, Info, InfoKind, Label, Reader, path};

const MAX_MODULES: usize = 10_000;

#[derive(Default)]
pub(super) struct Modules {
    /// The script's own path, if it has one.
    pub script: Option<String>,
    permit: Option<Permit<ReadFiles>>,
    /// Only these can be read, and the Python files in those that end with `/`.
    pub found: HashSet<String>,
    pub bytes_read: usize,
}

impl Modules {
    fn note_found(&mut self, path: String) -> Result<()> {
        if self.found.len() == MAX_MODULES && !self.found.contains(&path) {
            fail!(TooLarge, "A run can import {MAX_MODULES} modules. Import a bundle of them.");
        }
        self.found.insert(path);
        Ok(())
    }

    fn has_found(&self, path: &str) -> bool {
        let is_listed = || self.found.contains(&format!("{}/", path::split(path).0));
        if path.ends_with(".py") {
            is_listed()
        } else {
            !path.ends_with('/') && self.found.contains(path)
        }
    }
}

impl OneCall<'_> {
    fn import_permit(&mut self) -> Result<Permit<ReadFiles>> {
        if self.run.script.is_none()
            || self.run.gate.authority().grant.imports != Imports::Workspace
        {
            let how = hint!(" with `--imports workspace`");
            // Only Python lists modules, and it says for itself what it offers.
            if self.name == "listModules" {
                fail!(ImportRefused, "The operator can allow the workspace's own modules{how}");
            }
            fail!(
                ImportRefused,
                "a script can only `import` \"@arg/sdk\" and its subpaths, unless the operator allows the \
                 workspace's modules and packages{how}."
            );
        }
        let permit = match self.run.modules.permit.take() {
            Some(permit) => permit,
            None => self.run.gate.permit_code(Attempt::new("import", ""))?,
        };
        Ok(self.run.modules.permit.insert(permit).clone())
    }

    pub async fn find_module(
        &mut self,
        specifier: String,
        importer: Option<String>,
        is_require: bool,
    ) -> Result<String> {
        let (permit, modules) = (self.import_permit()?, &mut self.run.modules);
        let importer = importer.or(modules.script.clone()).unwrap_or_default();
        let path = Files::required(self.files.as_ref())?
            .find_module(permit, specifier, importer, is_require)
            .await?;
        modules.note_found(path.clone()).map(|()| path)
    }

    /// A folder that is not there has none.
    pub async fn list_modules(&mut self, folder: String) -> Result<Vec<String>> {
        let (permit, modules) = (self.import_permit()?, &mut self.run.modules);
        let list = |reader: &Reader<'_>, folder: &str| match reader.info(folder)? {
            Some(Info { kind: InfoKind::Folder, .. }) => reader.list_all(folder),
            _ => Ok(Vec::new()),
        };
        let mut names = Vec::new();
        let files = Files::required(self.files.as_ref())?;
        let listed = folder.clone();
        for Info { name, kind, .. } in files.read(permit, move |it| list(it, &listed)).await? {
            match kind {
                InfoKind::Folder => names.push(name + "/"),
                InfoKind::File => names.extend(name.ends_with(".py").then_some(name)),
            }
        }
        modules.note_found(folder + "/").map(|()| names)
    }

    pub async fn read_module(&mut self, path: String) -> Result<String> {
        let (permit, limit, modules) =
            (self.import_permit()?, self.run.call_bytes, &mut self.run.modules);
        if !modules.has_found(&path) {
            fail!(BadRequest, "A module must be found before it is read.");
        }
        let too_much =
            || fail!(TooLarge, "A run can import {} of modules. Import less.", size(limit));
        if modules.bytes_read > limit {
            return too_much();
        }
        let files = Files::required(self.files.as_ref())?;
        let source = files
            .read_one(permit, path, |reader, path| reader.text(path, &Label::default()))
            .await?;
        modules.bytes_read += source.len();
        if modules.bytes_read > limit { too_much() } else { Ok(source) }
    }
}
