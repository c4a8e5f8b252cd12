//! What diffs and checkpoints share of git's formats: modes, hashes and quoted paths.

use std::fmt::Write;

use sha1::{Digest, Sha1};

use crate::os;

pub const REGULAR: u32 = 0o100_644;
pub const EXECUTABLE: u32 = 0o100_755;
pub const LINK: u32 = 0o120_000;

/// git's mode for a file with these permissions.
pub fn file_mode(permissions: u32) -> u32 {
    if permissions & 0o100 == 0 { REGULAR } else { EXECUTABLE }
}

/// A hasher that is ready for the content of a blob of this size.
pub fn blob_hasher(size: u64) -> Sha1 {
    Sha1::new_with_prefix(format!("blob {size}\0"))
}

/// git's name for this content.
pub fn hash(content: &[u8]) -> String {
    hex::encode(blob_hasher(content.len() as u64).chain_update(content).finalize())
}

/// Whether git's name for this content starts so, in a SHA-1 repository or a SHA-256 one.
pub fn has_hash(content: &[u8], start: &str) -> bool {
    let sha256 = || sha2::Sha256::new_with_prefix(format!("blob {}\0", content.len()));
    hash(content).starts_with(start)
        || hex::encode(sha256().chain_update(content).finalize()).starts_with(start)
}

/// A path as git writes it: in C's quotes if it has anything but printable ASCII.
pub fn quote(path: &str) -> String {
    let is_plain = |byte: &u8| (b' '..=b'~').contains(byte) && !b"\"\\".contains(byte);
    if path.as_bytes().iter().all(is_plain) {
        return path.to_owned();
    }
    let mut quoted = String::from('"');
    for byte in os::word_from_text(path).as_encoded_bytes() {
        let _ = if is_plain(byte) {
            quoted.write_char(char::from(*byte))
        } else {
            write!(quoted, "\\{byte:03o}")
        };
    }
    quoted + "\""
}

/// Reads a path that may be quoted, and gives what follows it. An unquoted one is all of `text`.
pub fn unquote(text: &str) -> (String, &str) {
    let quoted = || {
        let (mut rest, mut bytes) = (text.strip_prefix('"')?.as_bytes(), Vec::new());
        loop {
            bytes.push(match *rest.split_off_first()? {
                b'"' => return Some((os::bytes_to_text(&bytes), &text[text.len() - rest.len()..])),
                b'\\' if rest.first()?.is_ascii_digit() => {
                    u8::from_str_radix(str::from_utf8(rest.split_off(..3)?).ok()?, 8).ok()?
                }
                b'\\' => {
                    let letter = *rest.split_off_first()?;
                    b"abtnvfr"
                        .iter()
                        .position(|&known| known == letter)
                        .map_or(letter, |index| 7 + index as u8)
                }
                byte => byte,
            });
        }
    };
    quoted().unwrap_or_else(|| (text.to_owned(), ""))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_path_survives_quoting(path in "[a \"\\\\\t\né😀/]{0,10}") {
            let quoted = quote(&path);
            prop_assert_eq!(unquote(&quoted), (path, ""));
        }
    }

    #[test]
    fn gits_own_escapes_are_read() {
        assert_eq!(unquote(r#""a\t\"\303\251\\" rest"#), ("a\t\"é\\".to_owned(), " rest"));
    }
}
