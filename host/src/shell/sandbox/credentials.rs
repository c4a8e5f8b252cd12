//! Where users' programs keep their credentials.

use std::path::PathBuf;

use crate::os;

/// Relative to the home folder.
const PLACES: [&str; 59] = [
    ".aws",
    ".azure",
    ".bash_history",
    ".cache/huggingface/stored_tokens",
    ".cache/huggingface/token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude.json",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/BraveSoftware",
    ".config/chromium",
    ".config/containers/auth.json",
    ".config/doctl",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/github-copilot",
    ".config/glab-cli",
    ".config/google-chrome",
    ".config/microsoft-edge",
    ".config/op",
    ".config/rclone",
    ".config/sops",
    ".docker/config.json",
    ".env",
    ".env.local",
    ".gem/credentials",
    ".gemini/oauth_creds.json",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/keyrings",
    ".local/share/kwalletd",
    ".mozilla",
    ".my.cnf",
    ".netrc",
    ".npmrc",
    ".oci",
    ".password-store",
    ".pgpass",
    ".pki",
    ".pypirc",
    ".s3cfg",
    ".ssh",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
    ".zsh_history",
    ".zsh_sessions",
    "Library/Application Support/BraveSoftware",
    "Library/Application Support/Firefox",
    "Library/Application Support/Google/Chrome",
    "Library/Application Support/Microsoft Edge",
    "Library/Cookies",
    "Library/Group Containers",
    "Library/Keychains",
    "Library/Mail",
    "Library/Messages",
    "Library/Safari",
];

/// The real paths of those that exist.
pub fn in_home_folder() -> impl Iterator<Item = PathBuf> {
    let places =
        std::env::home_dir().into_iter().flat_map(|home| PLACES.map(|place| home.join(place)));
    // These three may have been moved, by the XDG variables.
    let bases = [
        (".cache/", dirs::cache_dir()),
        (".config/", dirs::config_dir()),
        (".local/share/", dirs::data_dir()),
    ];
    let moved = bases.into_iter().flat_map(|(usual, base)| {
        PLACES
            .into_iter()
            .filter_map(move |place| Some(base.as_ref()?.join(place.strip_prefix(usual)?)))
    });
    places.chain(moved).filter_map(|place| os::canonical(place).ok())
}
