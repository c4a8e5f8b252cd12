//! What the tests do differently on each system.

pub use self::own::*;

#[cfg(unix)]
mod own {
    use std::fs::{self, Metadata, Permissions};
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::path::Path;

    pub fn link(target: &Path, path: &Path) {
        symlink(target, path).unwrap();
    }

    pub fn mode_of(metadata: &Metadata) -> u32 {
        metadata.permissions().mode()
    }

    pub fn set_mode(path: &Path, mode: u32) {
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    }
}

#[cfg(windows)]
mod own {
    use std::fs::{self, Metadata};
    use std::os::windows::fs::{symlink_dir, symlink_file};
    use std::path::Path;

    pub fn link(target: &Path, path: &Path) {
        let is_folder = path.with_file_name(target).is_dir();
        if is_folder { symlink_dir(target, path) } else { symlink_file(target, path) }.unwrap();
    }

    pub fn mode_of(metadata: &Metadata) -> u32 {
        if metadata.permissions().readonly() { 0o444 } else { 0o644 }
    }

    pub fn set_mode(path: &Path, mode: u32) {
        let mut permissions = path.metadata().unwrap().permissions();
        permissions.set_readonly(mode & 0o200 == 0);
        fs::set_permissions(path, permissions).unwrap();
    }
}
