//! The files that need full access: secrets, and the settings that other programs obey unasked.

use memchr::memmem;

/// How much of a file's start is looked at for a key.
pub const SAMPLE_BYTES: u64 = 64 << 10;

/// Files that hold secrets, by the last parts of their paths.
const SECRETS: [&str; 18] = [
    ".aws/credentials",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".dev.vars",
    ".docker/config.json",
    ".git-credentials",
    ".htpasswd",
    ".kube/config",
    ".netrc",
    ".pgpass",
    ".pypirc",
    ".vault-token",
    "_netrc",
    "config/master.key",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    "id_rsa",
];
const KEY_STORES: [&str; 5] = [".jks", ".keystore", ".p12", ".pfx", ".ppk"];
const EXAMPLES: [&str; 3] = ["example", "sample", "template"];

/// Files and folders that a client, an editor, a shell or git takes commands from, and turnbox itself as packages install it.
pub const OBEYED: [&str; 39] = [
    ".bash_profile",
    ".bashrc",
    ".claude",
    ".claude.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex",
    ".config/git",
    ".gitconfig",
    ".cursor",
    ".envrc",
    ".gemini",
    ".githooks",
    ".husky",
    ".mcp.json",
    ".opencode",
    ".profile",
    ".roo",
    ".vscode/launch.json",
    ".vscode/mcp.json",
    ".vscode/settings.json",
    ".vscode/tasks.json",
    ".windsurf",
    ".zed",
    ".zprofile",
    ".zshenv",
    ".zshrc",
    "bin/turnbox",
    "claude_desktop_config.json",
    "code/user/mcp.json",
    "code/user/settings.json",
    "microsoft.powershell_profile.ps1",
    "node_modules/@turnbox",
    "node_modules/turnbox",
    "opencode.json",
    "profile.ps1",
    "scripts/turnbox.exe",
    "share/turnbox-compiled",
    "site-packages/turnbox",
];

/// The spelling shared by all those that some file system takes for the same path: macOS and
/// Windows ignore case, HFS+ some invisible characters, and Windows trailing dots and spaces.
pub fn folded(path: &str) -> String {
    let is_ignored = |c: char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let visible = if path.is_ascii() {
        path.to_ascii_lowercase()
    } else {
        path.replace(is_ignored, "").to_uppercase().to_lowercase()
    };
    visible.split('/').map(|part| part.trim_end_matches(['.', ' '])).collect::<Vec<_>>().join("/")
}

/// Whether any part of `path` is a `.git`, under any of its spellings.
pub fn has_git_part(path: &str) -> bool {
    let path = folded(path);
    // Windows adds a short name, the backslash as a separator, and streams after a colon.
    path.split(['/', '\\', ':']).any(|part| part == ".git" || part == "git~1")
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether files with this path hold secrets, whatever is in them.
pub fn has_secret_name(path: &str) -> bool {
    let path = folded(path);
    let name = name_of(&path);
    let is_env = name.ends_with(".env")
        || name.strip_prefix(".env").is_some_and(|rest| rest.starts_with(['.', '-', '_', '~']));
    let ends_with = |end: &&str| {
        path.strip_suffix(end).is_some_and(|start| start.is_empty() || start.ends_with('/'))
    };
    (is_env && !name.split(['.', '-', '_', '~']).any(|word| EXAMPLES.contains(&word)))
        || SECRETS.iter().any(ends_with)
        || KEY_STORES.iter().any(|ending| name.ends_with(ending))
}

/// Whether a file that starts so is a private key, or a registry's settings with a login. Source
/// code that only mentions one is not.
pub fn has_secret_content(path: &str, content: &[u8]) -> bool {
    let start = &content[..content.len().min(SAMPLE_BYTES as usize)];
    let has = |text: &str| memmem::find(start, text.as_bytes()).is_some();
    let name = name_of(path).to_ascii_lowercase();
    if name == ".npmrc" {
        let is_login = |line: &str| {
            (line.contains("_auth") || line.contains("_password")) && !line.contains("${")
        };
        return String::from_utf8_lossy(start).lines().any(is_login);
    }
    let may_be_a_key = start.trim_ascii_start().starts_with(b"-----BEGIN ")
        || name.ends_with(".pem")
        || name.ends_with(".key")
        || (name.ends_with(".json") && has("\"service_account\""));
    may_be_a_key && (has("PRIVATE KEY-----") || has("PRIVATE KEY BLOCK-----"))
}

/// Whether `path` is one of [`OBEYED`], or inside one, at any depth.
pub fn is_obeyed(path: &str) -> bool {
    let path = format!("/{}/", folded(path));
    OBEYED.iter().any(|obeyed| {
        let is_whole =
            |(at, _)| path[..at].ends_with('/') && path[at + obeyed.len()..].starts_with('/');
        path.match_indices(obeyed).any(is_whole)
    })
}

/// Whether a link at `path` could choose what some of [`OBEYED`] are.
pub fn holds_obeyed(path: &str) -> bool {
    folded(name_of(path)) == ".vscode"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_is_known_by_every_spelling() {
        for path in
            [".git", "a/.GIT/x", ".git./x", ".git /x", ".g\u{200c}it/x", "GIT~1/x", ".git::$I/x"]
        {
            assert!(has_git_part(path), "{path}");
        }
        for path in [".github/x", ".gitignore", "a.git/x", "git/x"] {
            assert!(!has_git_part(path), "{path}");
        }
    }

    #[test]
    fn secrets_are_told_from_their_examples_and_neighbours() {
        let secrets =
            ".env a/.ENV .env.local .env. prod.env a/.netrc .ssh/id_rsa .aws/credentials a.p12";
        let others = ".env.example .env.local.sample example.env .envoy env.ts id_rsa.pub credentials .env/a";
        assert_eq!(secrets.split(' ').find(|path| !has_secret_name(path)), None);
        assert_eq!(others.split(' ').find(|path| has_secret_name(path)), None);
    }

    #[test]
    fn a_key_is_told_from_a_certificate_and_from_code() {
        let key = "-----BEGIN RSA PRIVATE KEY-----\n";
        for (path, content, is_secret) in [
            ("deploy", key, true),
            ("both.pem", &format!("Bag Attributes\n{key}"), true),
            ("sa.json", &format!(r#"{{"type": "service_account", "private_key": "{key}"}}"#), true),
            (".npmrc", "//registry.example/:_authToken=abc\n", true),
            (".npmrc", "//registry.example/:_authToken=${TOKEN}\n", false),
            ("ca.pem", "-----BEGIN CERTIFICATE-----\n", false),
            ("parse.rs", &format!("const HEADER: &str = {key:?};"), false),
        ] {
            assert_eq!(has_secret_content(path, content.as_bytes()), is_secret, "{path}");
        }
    }

    #[test]
    fn obeyed_files_are_known_at_any_depth_and_in_any_case() {
        let obeyed = ".mcp.json app/.claude/a/b .VSCode/tasks.json .husky .envrc.";
        let others = ".vscode/extensions.json .vscode .claudeignore a.envrc mcp.json CLAUDE.md";
        assert_eq!(obeyed.split(' ').find(|path| !is_obeyed(path)), None);
        assert_eq!(others.split(' ').find(|path| is_obeyed(path)), None);
    }
}
