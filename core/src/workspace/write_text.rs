//! Writing a whole file, in the style of the one that it replaces.

use std::io::Read;

use turnbox_gate::protected::SAMPLE_BYTES;
use turnbox_gate::{Result, fail};

use super::read::{Content, check_json, without_comments};
use super::text::{self, Encoding, Label};
use super::write::{Precondition, Touched, Writer};
use super::{json_layout, notebook};
use crate::store::State;

struct Style {
    encoding: Encoding,
    has_crlf: bool,
}

impl Style {
    /// For text that a model typed or a program generated, which never has the file's carriage returns.
    fn encode_lines(&self, path: &str, text: &str) -> Result<Vec<u8>> {
        if self.has_crlf && !text.contains('\r') {
            return self.encoding.encode_marked(path, &text::with_crlf(text));
        }
        self.encoding.encode_marked(path, text)
    }
}

impl Writer<'_> {
    /// Bytes are written as they are. Text takes the encoding and mark of the file it replaces,
    /// and with no `mode` the file keeps its own.
    pub fn write(
        &mut self,
        given: &str,
        content: Content,
        label: &Label,
        expect: &Precondition,
        mode: Option<u32>,
    ) -> Result<Touched> {
        if mode.is_some_and(|mode| !(0o400..=0o777).contains(&mode)) {
            fail!(BadRequest, "`mode` must be from 0o400 to 0o777. Write it in octal, as 0o755.");
        }
        let (target, current) = self.writable(given, expect)?;
        let bytes = match content {
            Content::Bytes(bytes) => bytes,
            Content::Text(text) => {
                self.style(&target.real, &current, label)?.encoding.encode_marked(given, &text)?
            }
        };
        self.reads.map_or(Ok(()), |reads| reads.copies.lock().check_write(&target.real, expect))?;
        let mode = mode.filter(|_| cfg!(unix)).or(current.mode());
        self.put_with_mode(target, current, bytes, mode)
    }

    /// Adds to the end of a file, or creates it. Text takes the file's encoding and line endings.
    pub fn append(&mut self, given: &str, content: Content, label: &Label) -> Result<Touched> {
        let (target, current) = self.writable(given, &Precondition::Any)?;
        let mut bytes = if current.is_absent() { Vec::new() } else { self.read(&target.real)? };
        bytes.extend(match content {
            Content::Bytes(more) => more,
            Content::Text(text) => {
                let Style { encoding, has_crlf } = self.style(&target.real, &current, label)?;
                let text = if has_crlf { text::with_crlf(&text) } else { text.as_str().into() };
                encoding.encode_more(given, &bytes, &text)?
            }
        });
        self.note_edit(&target.real);
        self.put(target, current, bytes)
    }

    /// As [`Self::write`], and lines also end as most of the replaced file's do.
    pub fn write_lines(
        &mut self,
        given: &str,
        text: &str,
        label: &Label,
        expect: &Precondition,
    ) -> Result<Touched> {
        let (target, current) = self.writable(given, expect)?;
        if notebook::is_one(given)
            && current.size() > 0
            && check_json(given, text.trim_start_matches('\u{feff}')).is_err()
        {
            fail!(
                BadRequest,
                "{given} is a notebook, which is read as cells and kept as JSON, and this text is no JSON. Change its cells with workspace_edit or notebook_edit."
            );
        }
        let bytes = self.style(&target.real, &current, label)?.encode_lines(given, text)?;
        self.put(target, current, bytes)
    }

    /// What is the same as in a file that the run has read is left as it stands there.
    pub fn write_json(
        &mut self,
        given: &str,
        json: &str,
        label: &Label,
        expect: &Precondition,
    ) -> Result<Touched> {
        check_json(&format!("The value for {given}"), json)?;
        let (target, current) = self.writable(given, expect)?;
        let limit = self.workspace.limits().call_bytes;
        let was_read = self.reads.is_some_and(|reads| reads.has_seen(&target.real));
        let old = was_read.then(|| self.read(&target.real).ok()).flatten();
        let old = old.and_then(|bytes| text::decode(given, &bytes, label.codec().ok()?).ok());
        let merged = old.and_then(|(old, _)| {
            let bare = without_comments(given, &old).ok()?;
            Some(json_layout::merge([&old, &bare], json, self.view().deadline, limit))
        });
        let merged = merged.transpose()?;
        let style = self.style(&target.real, &current, label)?;
        self.reads.map_or(Ok(()), |reads| reads.copies.lock().check_write(&target.real, expect))?;
        self.put(target, current, style.encode_lines(given, merged.as_deref().unwrap_or(json))?)
    }

    /// The style of the file at `real`. Text in an encoding that was not stated is refused.
    fn style(&self, real: &str, current: &State, label: &Label) -> Result<Style> {
        let stated = label.codec()?;
        let plain = Style { encoding: Encoding::of(b"", stated), has_crlf: false };
        if current.size() == 0 {
            return Ok(plain);
        }
        let failed = |cause| self.workspace.tree.error(real, &cause);
        let (mut file, mut start) =
            (self.view().open(&self.review.for_reading(real)?)?, Vec::new());
        file.by_ref().take(SAMPLE_BYTES).read_to_end(&mut start).map_err(failed)?;
        let own = Encoding::of(&start, stated);
        if stated.is_none() && !own.stream(start.chain(file), |_| {}).map_err(failed)? {
            return text::refuse_conversion(real, &start).map(|()| plain);
        }
        let has_crlf = text::prefers_crlf(&own.codec.decode_without_bom_handling(&start).0);
        Ok(Style { encoding: Encoding::replacing(&start, stated), has_crlf })
    }
}
