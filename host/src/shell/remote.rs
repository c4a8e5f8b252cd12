//! The host's side of `remote.sh`, which runs a command where no keeper can.

use std::fmt::Write;
use std::time::Duration;

use super::quoted;
use crate::os::{self, Stop};

/// The whole of the remote command line. The script, and every text of the caller's, come as input.
pub(super) const BOOTSTRAP: &str = r#"read -r script && eval "$(printf "$script")""#;

/// The client is left alone for a time once its lifeline has closed. The far end does the killing,
/// and under podman it would die with the client.
pub(super) const STOP: Stop = Stop { asks_first: false, grace: Duration::from_secs(8) };

pub(super) const CLOSE: &[u8] = b"close\n";

/// The first line of input. `folders` are entered one after the other.
pub(super) fn opening(
    job: &str,
    folders: [&str; 2],
    command: &str,
    variables: &[(String, String)],
) -> Vec<u8> {
    let mut script = String::new();
    for (name, value) in variables {
        // The image's own options for Node stay.
        let before = if name == "NODE_OPTIONS" { r#""${NODE_OPTIONS:-} ""# } else { "" };
        let _ = writeln!(script, "export {}={before}{}", quoted(name), quoted(value));
    }
    let [start, folder] = folders.map(|folder| match folder.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => {
            format!(r#""$HOME"{}"#, quoted(rest))
        }
        _ => quoted(folder),
    });
    let _ = writeln!(script, "cd -- {start} || exit\nset -- {job} {folder} {}", quoted(command));
    script += include_str!("remote.sh");
    format!("{}\n", escaped(os::name_from_text(&script).as_encoded_bytes())).into()
}

pub(super) fn write(bytes: &[u8]) -> Vec<u8> {
    format!("write {}\n", escaped(bytes)).into()
}

/// A format for `printf`, on one line, that `read` leaves as it is.
fn escaped(bytes: &[u8]) -> String {
    let mut text = String::new();
    for (index, &byte) in bytes.iter().enumerate() {
        let is_inside = index > 0 && index + 1 < bytes.len();
        let _ = match byte {
            b' ' | b'-' if is_inside => text.write_char(byte.into()),
            b'!'..=b'~' if !b"\\%-".contains(&byte) => text.write_char(byte.into()),
            _ => write!(text, "\\{byte:03o}"),
        };
    }
    text
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Ran { status: i32, has_left_processes: bool },
    NoFolder,
}

/// Takes the mark that ends a command's output out of one stream.
pub(super) struct Marked {
    mark: Vec<u8>,
    /// What may be the start of it.
    held: Vec<u8>,
    pub exit: Option<Exit>,
}

impl Marked {
    pub fn new(job: &str) -> Self {
        Self { mark: format!("\x1e{job}").into(), held: Vec::new(), exit: None }
    }

    pub fn unmarked(&mut self, more: &[u8]) -> Vec<u8> {
        let mut bytes = std::mem::take(&mut self.held);
        bytes.extend(more);
        let whole = self.mark.len() + 4;
        if let Some(at) =
            memchr::memmem::find(&bytes, &self.mark).filter(|at| at + whole <= bytes.len())
        {
            let digits: Vec<_> = bytes.drain(at..at + whole).skip(self.mark.len()).collect();
            let number = String::from_utf8_lossy(&digits).parse().unwrap_or(10);
            self.exit = Some(match number % 10 {
                2 => Exit::NoFolder,
                left => Exit::Ran { status: number / 10, has_left_processes: left == 1 },
            });
        } else {
            let may_be_it = |at: &usize| bytes[*at..].iter().zip(&self.mark).all(|(a, b)| a == b);
            let start = (bytes.len().saturating_sub(whole)..bytes.len()).find(may_be_it);
            self.held = bytes.split_off(start.unwrap_or(bytes.len()));
        }
        bytes
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_mark_is_found_however_it_is_split(before in "[\x1eid0]{0,12}x?", size in 1..20_usize) {
            let (mut stream, printed) = (Marked::new("idz"), format!("{before}\x1eidz1371later"));
            let rest: Vec<_> = printed.as_bytes().chunks(size).flat_map(|read| stream.unmarked(read)).collect();
            prop_assert_eq!(String::from_utf8(rest).unwrap(), before + "later");
            prop_assert_eq!(stream.exit, Some(Exit::Ran { status: 137, has_left_processes: true }));
        }
    }
}
