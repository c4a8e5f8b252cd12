//! Meeting the gate as a read or a write of a path would, with nothing read or written.

use turnbox_gate::Result;

use super::read::Reader;
use super::resolve::LastLink;
use super::tree::Kind;
use super::write::Writer;
use crate::store::State;

impl Reader<'_> {
    pub fn probe(&self, given: &str) -> Result<()> {
        let place = self.locate(given)?;
        match place.view.kind(&place.real)? {
            Some(Kind::File) => place.view.open(&place.real).map(drop),
            _ => place.real.check_content(b""),
        }
    }
}

impl Writer<'_> {
    /// For files that are only staged.
    pub fn probe(&mut self, given: &str) -> Result<()> {
        let target = self.target(given, LastLink::Follow)?;
        let current = self.state(&target.real)?;
        // The review sees only a path that changes.
        let after = if current.is_absent() { State::Folder { mode: None } } else { State::Absent };
        self.stage(&target.real, current, after, None)
    }
}
