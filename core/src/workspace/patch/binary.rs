//! git's binary patches: deflated content or a delta, in base 85.

use turnbox_gate::{Result, error, fail, size};

use super::Cursor;

const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/// A line starts with one of these, for how many bytes it holds.
const LENGTHS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

#[derive(Debug)]
pub(super) struct Binary {
    is_delta: bool,
    deflated: Vec<u8>,
}

impl Binary {
    /// Reads the forward part. The reverse part after it is passed over like any other text.
    pub(super) fn read(cursor: &mut Cursor<'_>) -> Result<Self> {
        let is_delta = cursor.take("delta ").is_some();
        if !is_delta && cursor.take("literal ").is_none() {
            return Err(cursor.malformed("a binary patch starts with `literal` or `delta`"));
        }
        let mut deflated = Vec::new();
        while let Some(line) = cursor.peek().filter(|line| !line.is_empty()) {
            deflated.extend(
                decode_line(line.as_bytes())
                    .ok_or_else(|| cursor.malformed("this is not git's base 85"))?,
            );
            cursor.at += 1;
        }
        Ok(Self { is_delta, deflated })
    }

    pub(super) fn apply(&self, old: &[u8], limit: usize) -> Result<Vec<u8>> {
        let Ok(data) =
            miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(&self.deflated, limit)
        else {
            fail!(
                BadRequest,
                "A binary patch is damaged, or makes a file of over {}. Make the patch again.",
                size(limit)
            );
        };
        if !self.is_delta {
            return Ok(data);
        }
        follow_delta(old, &data, limit).ok_or_else(|| {
            error!(
                BadRequest,
                "A binary patch's delta is damaged or too large. Make the patch again."
            )
        })
    }
}

fn decode_line(line: &[u8]) -> Option<Vec<u8>> {
    let (length, groups) = line.split_first()?;
    let mut bytes = Vec::new();
    for group in groups.chunks(5) {
        let add = |value: u32, digit| {
            value
                .checked_mul(85)?
                .checked_add(DIGITS.iter().position(|known| known == digit)? as u32)
        };
        bytes.extend(group.iter().try_fold(0, add)?.to_be_bytes());
    }
    bytes.get(..=LENGTHS.iter().position(|known| known == length)?).map(<[u8]>::to_vec)
}

/// The part of a binary patch that gives a file this content.
pub(in crate::workspace) fn literal(content: &[u8]) -> String {
    let mut text = format!("literal {}\n", content.len());
    for line in miniz_oxide::deflate::compress_to_vec_zlib(content, 6).chunks(LENGTHS.len()) {
        text.push(LENGTHS[line.len() - 1].into());
        for group in line.chunks(4) {
            let value = (0..4)
                .fold(0, |value, index| value << 8 | u32::from(*group.get(index).unwrap_or(&0)));
            text.extend(
                (0..5)
                    .rev()
                    .map(|place| char::from(DIGITS[(value / 85u32.pow(place) % 85) as usize])),
            );
        }
        text.push('\n');
    }
    text + "\n"
}

/// A delta is two sizes, then instructions that each copy from the old file or insert bytes.
fn follow_delta(old: &[u8], mut delta: &[u8], limit: usize) -> Option<Vec<u8>> {
    let mut size = || {
        let digits = delta.split_off(..=delta.iter().position(|byte| byte & 0x80 == 0)?)?;
        let shifted_in =
            |size: usize, byte: &u8| Some(size.checked_mul(128)? | usize::from(byte & 0x7f));
        digits.iter().rev().try_fold(0, shifted_in)
    };
    let _ = size().filter(|&size| size == old.len())?;
    let new_size = size().filter(|&size| size <= limit)?;
    let mut new = Vec::new();
    while let Some(&instruction) = delta.split_off_first() {
        if instruction & 0x80 == 0 {
            new.extend(delta.split_off(..usize::from(instruction))?);
        } else {
            // Each of these bits says whether the next byte of the number is given.
            let mut number = |bits: std::ops::Range<u8>| {
                let mut given = (0..).zip(bits).filter(|(_, bit)| instruction >> bit & 1 == 1);
                given.try_fold(0, |number, (place, _)| {
                    Some(number | usize::from(*delta.split_off_first()?) << (8 * place))
                })
            };
            let (offset, length) = (number(0..4)?, number(4..7)?);
            new.extend(old.get(offset..)?.get(..if length == 0 { 0x10000 } else { length })?);
        }
        (new.len() <= new_size).then_some(())?;
    }
    (new.len() == new_size).then_some(new)
}
