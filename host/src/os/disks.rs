//! What kind of disk a folder is on, and whether it has room.

use std::path::Path;

/// Whether other machines may write there too. Their processes share no memory with ours.
#[cfg(target_os = "linux")]
pub fn is_on_network_disk(folder: &Path) -> bool {
    // From statfs(2): NFS, SMB, CIFS, SMB2, 9P, Ceph, AFS, Lustre, and FUSE, as sshfs and virtiofs are.
    const KINDS: [u32; 9] = [
        0x6969,
        0x517B,
        0xFF53_4D42,
        0xFE53_4D42,
        0x0102_1997,
        0x00C3_6400,
        0x5346_414F,
        0x0BD0_0BD0,
        0x6573_5546,
    ];
    rustix::fs::statfs(folder).is_ok_and(|disk| KINDS.contains(&(disk.f_type as u32)))
}

#[cfg(target_vendor = "apple")]
pub fn is_on_network_disk(folder: &Path) -> bool {
    const MNT_LOCAL: u32 = 0x1000;
    rustix::fs::statfs(folder).is_ok_and(|disk| disk.f_flags & MNT_LOCAL == 0)
}

#[cfg(not(any(target_os = "linux", target_vendor = "apple")))]
pub fn is_on_network_disk(folder: &Path) -> bool {
    folder.as_os_str().as_encoded_bytes().starts_with(br"\\")
}

#[cfg(unix)]
pub fn is_disk_full(folder: &Path) -> bool {
    const LEAST_BYTES: u64 = 1 << 20;
    rustix::fs::statvfs(folder).is_ok_and(|disk| {
        disk.f_bavail.saturating_mul(disk.f_frsize) < LEAST_BYTES
            || (disk.f_files > 0 && disk.f_favail == 0)
    })
}

#[cfg(not(unix))]
pub fn is_disk_full(_: &Path) -> bool {
    false
}
