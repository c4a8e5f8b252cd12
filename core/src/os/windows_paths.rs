//! Windows' paths as text. These are pure, so that they are tested on every system.

use std::borrow::Cow;

const DEVICES: [&str; 6] = ["AUX", "CON", "CONIN$", "CONOUT$", "NUL", "PRN"];

pub fn is_drive(part: &str) -> bool {
    matches!(part.as_bytes(), [letter, b':'] if letter.is_ascii_alphabetic())
}

fn starts_at_a_drive(path: &str) -> bool {
    path.split('/').next().is_some_and(is_drive)
}

/// With forward slashes, and without the `\\?\` that the system puts before a real path.
pub fn with_slashes(path: &str) -> String {
    let path = path.replace('\\', "/");
    match path.strip_prefix("//?/") {
        Some(rest) if starts_at_a_drive(rest) => rest.to_owned(),
        Some(rest) if let Some(share) = rest.strip_prefix("UNC/") => format!("//{share}"),
        _ => path,
    }
}

/// The reverse. Rules know `C:\a` as `/C:/a`, and that is taken too.
pub fn with_backslashes(text: &str) -> String {
    let path = text.strip_prefix('/').filter(|rest| starts_at_a_drive(rest)).unwrap_or(text);
    // Alone, a drive would mean its current folder.
    path.replace('/', r"\") + if is_drive(path) { r"\" } else { "" }
}

/// An absolute path as parts with slashes between them, of which the first may be a drive.
pub fn under_root(path: &str) -> Option<Cow<'_, str>> {
    let path = with_slashes(path);
    let mut rest = path.trim_start_matches('/').to_owned();
    if starts_at_a_drive(&rest) {
        rest[..1].make_ascii_uppercase();
    } else if !path.starts_with('/') {
        return None;
    }
    Some(rest.into())
}

/// Why Windows would refuse this name, or take it for something other than a file of that name.
pub fn flaw_in_name(name: &str) -> Option<&'static str> {
    let stem = name.split('.').next().unwrap_or(name).trim_end().to_ascii_uppercase();
    let is_port = ["COM", "LPT"].iter().filter_map(|kind| stem.strip_prefix(kind)).any(|number| {
        number.chars().count() == 1 && number.starts_with(|c: char| "0123456789¹²³".contains(c))
    });
    Some(match name {
        _ if name.contains(':') => "on Windows a colon names a hidden stream of another file",
        _ if name.contains(|c: char| c < ' ' || r#"<>"|?*\"#.contains(c)) => {
            r#"on Windows a name cannot have any of < > " | ? * \ or a control character"#
        }
        _ if name.ends_with(['.', ' ']) => "Windows drops a dot or a space at the end of a name",
        _ if is_port || DEVICES.contains(&&*stem) => "on Windows that is the name of a device",
        _ => return None,
    })
}

/// A backslash in a glob separates folders, unless it stands before a bracket, which it escapes.
pub fn glob_with_slashes(glob: &str) -> Cow<'_, str> {
    let mut pieces = glob.split('\\');
    let start = pieces.next().unwrap_or_default().to_owned();
    let escapes = |piece: &str| piece.starts_with(['[', ']', '{', '}', '(', ')', ',', '!']);
    pieces.fold(start, |all, piece| all + if escapes(piece) { r"\" } else { "/" } + piece).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_place_gives_the_same_parts() {
        for path in [r"C:\a\b", "c:/a/b", r"\\?\C:\a\b", "/C:/a/b", "//?/c:/a/b"] {
            assert_eq!(under_root(path).as_deref(), Some("C:/a/b"), "{path}");
        }
        for path in [r"\\host\share\a", r"\\?\UNC\host\share\a"] {
            assert_eq!(under_root(path).as_deref(), Some("host/share/a"), "{path}");
        }
        for relative in [r"a\b", "C:a", "ab:/c", "é:/a", ""] {
            assert_eq!(under_root(relative), None, "{relative}");
        }
    }

    #[test]
    fn text_becomes_the_path_that_it_came_from() {
        for path in [r"C:\a b\c", r"\\host\share\a", r"..\a", r"C:\"] {
            assert_eq!(with_backslashes(&with_slashes(path)), path);
        }
        assert_eq!(with_backslashes("/C:/a"), r"C:\a");
        assert_eq!(with_backslashes("/C:"), r"C:\");
    }

    #[test]
    fn names_that_mean_something_else_have_a_flaw() {
        let flawed = "a:b|a::$DATA|a.|a |NUL|nul.txt|Con .tar.gz|com1|LPT²|CONOUT$|a?|a\"|a\tb";
        let sound = "a.b|.env|null|console.log|com10|com|a b|auxiliary.txt|é|a~1";
        assert_eq!(flawed.split('|').find(|name| flaw_in_name(name).is_none()), None);
        assert_eq!(sound.split('|').find(|name| flaw_in_name(name).is_some()), None);
    }

    #[test]
    fn a_globs_backslashes_separate_folders_and_still_escape_brackets() {
        assert_eq!(glob_with_slashes(r"src\**\*.ts"), "src/**/*.ts");
        assert_eq!(glob_with_slashes(r"app/\[id\]\page.tsx"), r"app/\[id\]/page.tsx");
    }
}
