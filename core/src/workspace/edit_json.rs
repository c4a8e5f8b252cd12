//! Setting one place in a JSON file.

use turnbox_gate::Result;

use super::json_layout;
use super::read::{check_json, without_comments};
use super::text::{self, Label};
use super::write::{Precondition, Touched, Writer};

impl Writer<'_> {
    /// `pointer` is a JSON Pointer, and `json` the value for that place.
    pub fn edit_json(
        &mut self,
        given: &str,
        pointer: &str,
        json: &str,
        label: &Label,
        expect: &Precondition,
    ) -> Result<Touched> {
        self.review.permit().note_reading();
        check_json(&format!("The value for {given}"), json)?;
        let (target, current) = self.writable(given, expect)?;
        let (old, encoding) =
            text::decode_to_edit(given, &self.read(&target.real)?, label.codec()?)?;
        let (mark, old) = old.split_at(old.len() - old.trim_start_matches('\u{feff}').len());
        let (bare, limit) = (without_comments(given, old)?, self.workspace.limits().call_bytes);
        let new = json_layout::set(
            [old, &bare],
            pointer,
            json.trim_ascii(),
            self.view().deadline,
            limit,
        )?;
        self.note_edit(&target.real);
        self.put(target, current, encoding.encode(given, &format!("{mark}{new}"))?)
    }
}
