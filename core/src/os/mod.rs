//! What differs between operating systems.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "windows.rs")]
mod platform;
mod programs;
#[cfg(any(windows, test))]
mod windows_paths;

use std::path::{Path, PathBuf};

use turnbox_gate::{Result, error};

pub use self::platform::*;
pub use self::programs::*;

/// An absolute path as rules know it. It starts with a slash on every system, as in `/C:/Users`.
pub fn rooted(path: impl AsRef<Path>) -> String {
    let text = name_to_text(path.as_ref());
    if text.starts_with('/') { text } else { format!("/{text}") }
}

/// Why an absolute path must not be looked at. No rule knows a file by a share or by a second drive
/// letter, and to look at a share logs in to it.
pub fn flaw_in_drive(path: &Path) -> Option<std::io::Error> {
    split_drive(&under_root(&name_to_text(path))?)?.err()
}

/// An absolute path with no links, as the disk spells as much of it as exists.
pub fn as_stored(path: PathBuf) -> PathBuf {
    let respelled = |above: &Path| {
        Some(canonical(above).ok()?.join(path.strip_prefix(above).ok()?).components().collect())
    };
    // Each turn asks this of many paths, and there they have one spelling.
    if cfg!(target_os = "linux") {
        path
    } else {
        path.ancestors().find_map(respelled).unwrap_or(path)
    }
}

/// Sixteen hexadecimal digits that no other call, in any process, is likely to give. Not a secret.
pub fn unique_id() -> String {
    use std::hash::BuildHasher;
    // Each `RandomState` has other keys than the last, which start out random in each thread.
    hex::encode(std::hash::RandomState::new().hash_one(()).to_be_bytes())
}

/// Bytes from the system's secure generator.
pub fn random(count: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; count];
    getrandom::fill(&mut bytes)
        .map(|()| bytes)
        .map_err(|cause| error!(Unavailable, "The system gives no randomness: {cause}."))
}

/// 64 hexadecimal digits that nobody can guess.
pub fn secret() -> Result<String> {
    random(32).map(hex::encode)
}

/// Opens one of turnbox's own files for appending. It and its folder are made if they are missing.
#[expect(clippy::disallowed_methods, reason = "it is no file of a workspace")]
pub fn append_to(path: &Path) -> std::io::Result<std::fs::File> {
    // Windows locks no file that is open only for appending.
    let open = || private_file().read(cfg!(windows)).append(true).create(true).open(path);
    open().or_else(|_| create_private_folder(&path.with_file_name("")).and_then(|()| open()))
}

/// A hash that stays the same from one build to the next, since stamps are stored.
fn mixed<const N: usize>(fields: [u64; N]) -> u64 {
    fields.into_iter().fold(0, |hash: u64, field| {
        (hash.rotate_left(29) ^ field).wrapping_mul(0x9E37_79B9_7F4A_7C15)
    })
}

/// Runs `body` off the async threads, and to its end even if the future is dropped. With no tokio
/// runtime there are none to keep free, and it runs here.
pub async fn unblock<T: Send + 'static>(
    body: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let Ok(runtime) = tokio::runtime::Handle::try_current() else { return body() };
    let ended = runtime.spawn_blocking(body).await;
    ended.map_err(|cause| error!(Internal, "The work failed: {cause}. Please report this."))?
}
