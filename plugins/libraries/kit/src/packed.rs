//! An answer that is written as it is found, for those too large to build first.

use std::collections::BTreeSet;
use std::io::{self, Read};

use rmp::Marker;
use rmp::encode::{self, ByteBuf};

use crate::{Answer, Result, answer_room};

/// The extension of MessagePack that holds objects with the same keys: an array of the keys, and
/// then each object's values.
const TABLE: u8 = 1;

const STEP_BYTES: usize = 64 << 10;

/// MessagePack.
#[derive(Default)]
pub struct Packed(ByteBuf);

impl Answer for Packed {
    fn encoded(self) -> Result<Vec<u8>> {
        Ok(self.0.into_vec())
    }
}

/// Writing to a `ByteBuf` cannot fail.
impl Packed {
    /// How many bytes have been written, which is also the place of the next value.
    pub fn size(&self) -> usize {
        self.0.as_slice().len()
    }

    /// Writes null.
    pub fn null(&mut self) {
        let _ = encode::write_nil(&mut self.0);
    }

    /// Writes true or false.
    pub fn flag(&mut self, value: bool) {
        let _ = encode::write_bool(&mut self.0, value);
    }

    /// Writes an integer, which is a BigInt if a number cannot hold it.
    pub fn integer(&mut self, value: i64) {
        let _ = encode::write_sint(&mut self.0, value);
    }

    /// Writes a number.
    pub fn float(&mut self, value: f64) {
        let _ = encode::write_f64(&mut self.0, value);
    }

    /// Writes a string.
    pub fn text(&mut self, value: &str) {
        let _ = encode::write_str(&mut self.0, value);
    }

    /// Writes the first `length` bytes of `text` as a string.
    pub fn start_of(&mut self, text: &str, length: usize) {
        // A copy of any other size than a fixed one is a call to the host, which takes several times as long.
        match text
            .as_bytes()
            .first_chunk::<24>()
            .filter(|_| length <= 24 && text.is_char_boundary(length))
        {
            Some(start) => {
                let bytes = self.0.as_mut_vec();
                bytes.push(Marker::FixStr(length as u8).to_u8());
                bytes.extend_from_slice(start);
                bytes.truncate(bytes.len() - (24 - length));
            }
            None => self.text(&text[..length]),
        }
    }

    /// Writes a `Uint8Array`.
    pub fn bytes(&mut self, value: &[u8]) {
        let _ = encode::write_bin(&mut self.0, value);
    }

    /// Whether it is still within [`answer_room`]. A writer that asks often never has it grow far past that.
    pub fn has_room(&mut self) -> bool {
        let (size, room, bytes) = (self.size(), answer_room(), self.0.as_mut_vec());
        if size <= room && bytes.capacity() - size < STEP_BYTES {
            bytes.reserve_exact(size.min(room - size) + STEP_BYTES);
        }
        size <= room
    }

    /// Writes a `Uint8Array` of what `source` gives. False if there is no room for all of it.
    pub fn read(&mut self, mut source: impl Read) -> io::Result<bool> {
        let place = self.begin(Marker::Bin32);
        while self.has_room() {
            if source.by_ref().take(STEP_BYTES as u64).read_to_end(self.0.as_mut_vec())? == 0 {
                self.end(place, self.size() - place - 5);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Writes an array, and each item by `pack`.
    pub fn list<T>(&mut self, items: impl IntoIterator<Item = T>, pack: impl Fn(T, &mut Self)) {
        let (place, mut count) = (self.array(), 0);
        for item in items {
            pack(item, self);
            count += 1;
        }
        self.end(place, count);
    }

    /// Writes an object, and each value by `pack`.
    pub fn map<T>(
        &mut self,
        entries: impl IntoIterator<Item = (impl AsRef<str>, T)>,
        pack: impl Fn(T, &mut Self),
    ) {
        let (place, mut count) = (self.object(), 0);
        for (key, value) in entries {
            self.text(key.as_ref());
            pack(value, self);
            count += 1;
        }
        self.end(place, count);
    }

    /// Begins an array. Its items follow, and then [`Self::end`].
    pub fn array(&mut self) -> usize {
        self.begin(Marker::Array32)
    }

    /// Begins an object. Each key and its value follow, and then [`Self::end`].
    pub fn object(&mut self) -> usize {
        self.begin(Marker::Map32)
    }

    /// Says how many items or keys the array or the object that began at `place` has.
    pub fn end(&mut self, place: usize, count: usize) {
        self.0.as_mut_vec()[place + 1..place + 5].copy_from_slice(&(count as u32).to_be_bytes());
    }

    /// Writes an array of objects that all have `keys`. `values` writes their values, object by
    /// object. A key that is there again becomes `key_2`, since it would hide the first.
    pub fn table<T>(
        &mut self,
        keys: impl IntoIterator<Item = impl AsRef<str>>,
        values: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let place = self.begin(Marker::Ext32);
        self.0.as_mut_vec().push(TABLE);
        let (start, mut seen) = (self.array(), BTreeSet::new());
        for key in keys {
            let (mut unique, mut count) = (key.as_ref().to_owned(), 1);
            while seen.contains(&unique) {
                count += 1;
                unique = format!("{}_{count}", key.as_ref());
            }
            self.text(&unique);
            seen.insert(unique);
        }
        self.end(start, seen.len());
        let given = values(self);
        self.end(place, self.size() - start);
        given
    }

    fn begin(&mut self, marker: Marker) -> usize {
        self.0.as_mut_vec().extend([marker.to_u8(), 0, 0, 0, 0]);
        self.size() - 5
    }
}
