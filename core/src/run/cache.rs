//! Compiled guests, on disk.
//!
//! An entry is native code, so it is loaded only if it is this user's and is exactly what was
//! written. Hashing it would take longer than the rest of a short process, so a seal beside it
//! holds its hash and its inode's stamp, and it is hashed only when the stamp differs.

#![allow(clippy::disallowed_methods, reason = "these are turnbox's own files, not the workspace's")]

use std::borrow::Cow;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use wasmtime::Engine;
use wasmtime::component::Component;

use crate::os;
use crate::store::{Hashing, hash, replace_file};

/// Entries that have not been written for this long are removed when another is.
const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

const PROGRESS_PERIOD: Duration = Duration::from_secs(5);

/// A component.
pub struct Guest<'a> {
    /// What to call it in a message.
    pub name: &'a str,
    pub wasm: &'a [u8],
    pub sha256: &'a str,
}

/// What the names of a guest's files start with, whatever engine they are for.
fn prefix(sha256: &str) -> &str {
    sha256.get(..32).unwrap_or(sha256)
}

/// Loads `guest` from `folder`, or compiles it and tries to keep it there.
pub fn load(engine: &Engine, folder: &Path, guest: &Guest<'_>) -> wasmtime::Result<Component> {
    load_with(engine, folder, guest.name, guest.sha256, || Ok(guest.wasm.into()))
}

/// The same, where the guest's bytes take work to get.
pub fn load_with<'a>(
    engine: &Engine,
    folder: &Path,
    name: &str,
    sha256: &str,
    wasm: impl FnOnce() -> wasmtime::Result<Cow<'a, [u8]>>,
) -> wasmtime::Result<Component> {
    let mut key = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut key);
    let entry = Entry(folder.join(format!("{}-{:016x}", prefix(sha256), key.finish())));
    if let Some(component) = entry.open(engine).or_else(|| super::shipped::open(engine, sha256)) {
        return Ok(component);
    }

    // Of several processes that start together, one compiles and the others wait for it.
    let lock = os::create_private_folder(folder).and_then(|()| File::create(entry.with("lock")));
    if lock.as_ref().is_ok_and(|lock| lock.lock().is_ok())
        && let Some(component) = entry.open(engine)
    {
        return Ok(component);
    }
    tracing::info!("compiling the {name} for this machine; later runs start at once");
    let component = compile(engine, name, &wasm()?)?;
    match component.serialize().map_err(io::Error::other).and_then(|code| entry.write(&code)) {
        Ok(()) => remove_old(folder),
        Err(cause) => tracing::warn!(
            "compiled code cannot be kept in {}: {cause}; set TURNBOX_CACHE to a writable folder",
            folder.display()
        ),
    }
    // Mapped from the file, it is shared between processes and takes less memory.
    Ok(entry.open(engine).unwrap_or(component))
}

/// It has threads of its own, so that searches and other guests do not wait in line behind it.
fn compile(engine: &Engine, name: &str, wasm: &[u8]) -> wasmtime::Result<Component> {
    let (threads, started) = (rayon::ThreadPoolBuilder::new().build()?, Instant::now());
    let (sender, receiver) = mpsc::channel();
    threads.in_place_scope(|scope| {
        scope.spawn(move |_| drop(sender.send(Component::new(engine, wasm))));
        loop {
            match receiver.recv_timeout(PROGRESS_PERIOD) {
                Err(RecvTimeoutError::Timeout) => {
                    tracing::info!(
                        "still compiling the {name}, after {} s",
                        started.elapsed().as_secs()
                    );
                }
                compiled => return compiled?,
            }
        }
    })
}

fn data_path(folder: &Path, sha256: &str, key: &str) -> PathBuf {
    folder.join(format!("{}-{key:.16}.data", prefix(sha256)))
}

/// Keeps something other than native code that has been made from a guest, under a further hash.
pub fn keep_data(folder: &Path, sha256: &str, key: &str, bytes: &[u8]) -> io::Result<()> {
    os::create_private_folder(folder)?;
    replace_file(&data_path(folder, sha256, key), &[hash(bytes).as_bytes(), bytes].concat())
}

/// Gives that, if it is this user's and is whole.
pub fn data(folder: &Path, sha256: &str, key: &str) -> Option<Vec<u8>> {
    let path = data_path(folder, sha256, key);
    let is_trusted = |path| fs::metadata(path).is_ok_and(|it| os::is_trusted(&it));
    let kept = fs::read(&path).ok().filter(|_| is_trusted(folder) && is_trusted(&path))?;
    let (seal, bytes) = kept.split_at_checked(sha256.len())?;
    (seal == hash(bytes).as_bytes()).then(|| bytes.to_vec())
}

/// Removes what was compiled from the guest with this hash.
pub fn forget(folder: &Path, sha256: &str) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(prefix(sha256).as_bytes()) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// The path of an entry's files, without their endings.
struct Entry(PathBuf);

impl Entry {
    fn with(&self, ending: &str) -> PathBuf {
        self.0.with_extension(ending)
    }

    fn open(&self, engine: &Engine) -> Option<Component> {
        let path = self.with("cwasm");
        let (metadata, folder) = (fs::metadata(&path).ok()?, fs::metadata(path.parent()?).ok()?);
        if !os::is_trusted(&metadata) || !os::is_trusted(&folder) {
            return None;
        }
        let seal = fs::read_to_string(self.with("seal")).ok()?;
        let (sha256, stamp) = seal.split_once('\n')?;
        if stamp != os::stamp(&metadata) {
            Hashing::new(File::open(&path).ok()?).finish().ok().filter(|found| found == sha256)?;
            // Without a new seal the next start is only slower.
            let _ = self.seal(sha256, &metadata);
        }
        #[allow(unsafe_code)]
        // SAFETY: this is the file that `write` made from `Component::serialize`, unchanged, and
        // only this user can alter it. It is only ever replaced by a rename, so the mapping holds.
        unsafe {
            // On a `noexec` mount a file cannot be mapped as code, but a copy of it in memory can.
            let mapped = Component::deserialize_file(engine, &path).ok();
            mapped.or_else(|| Component::deserialize(engine, fs::read(&path).ok()?).ok())
        }
    }

    fn write(&self, code: &[u8]) -> io::Result<()> {
        replace_file(&self.with("cwasm"), code)?;
        self.seal(&hash(code), &fs::metadata(self.with("cwasm"))?)
    }

    fn seal(&self, sha256: &str, metadata: &fs::Metadata) -> io::Result<()> {
        replace_file(&self.with("seal"), format!("{sha256}\n{}", os::stamp(metadata)).as_bytes())
    }
}

fn remove_old(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let age =
            entry.metadata().and_then(|metadata| metadata.modified()).map(|time| time.elapsed());
        if matches!(age, Ok(Ok(age)) if age > MAX_AGE) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
