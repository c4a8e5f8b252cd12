//! Mounts that only one command sees, in a user namespace of its own. Landlock then keeps it from undoing them.

use std::ffi::{CStr, CString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::mount::{MountPropagationFlags, mount_bind_recursive, mount_change};
use rustix::process::{chdir, getegid, geteuid};
use rustix::thread::{UnshareFlags, unshare_unsafe};

use crate::os::{Cover, name_from_text};

/// Whether this system lets a user have such mounts. Many containers, and Ubuntu's AppArmor, do not.
pub fn can_cover() -> bool {
    static CAN: LazyLock<bool> = LazyLock::new(|| {
        let itself =
            Cover { source: "/dev/null".into(), target: "/dev/null".into(), is_read_only: true };
        let mut probe = Command::new("/bin/sh");
        probe.args(["-c", ":"]).current_dir("/").stdin(Stdio::null());
        cover(&mut probe, &[itself]).and_then(|()| probe.status()).is_ok_and(|it| it.success())
    });
    *CAN
}

/// Makes `command` mount these before it starts, or fail to start.
pub(super) fn cover(command: &mut Command, covers: &[Cover]) -> io::Result<()> {
    let name = |text: &str| CString::new(name_from_text(text).as_bytes());
    let prepared = |it: &Cover| Ok((name(&it.source)?, name(&it.target)?, it.is_read_only));
    let covers = covers.iter().map(prepared).collect::<io::Result<Vec<_>>>()?;
    let folder =
        CString::new(command.get_current_dir().ok_or(Errno::NOENT)?.as_os_str().as_bytes())?;
    let [user, group] = [geteuid().as_raw(), getegid().as_raw()].map(|id| format!("{id} {id} 1"));
    let enter = move || {
        #[allow(unsafe_code)]
        // SAFETY: the table of open files is not among what is unshared.
        unsafe { unshare_unsafe(UnshareFlags::NEWUSER | UnshareFlags::NEWNS) }?;
        write(c"/proc/self/setgroups", "deny")?;
        write(c"/proc/self/uid_map", &user)?;
        write(c"/proc/self/gid_map", &group)?;
        mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
        for (source, target, is_read_only) in &covers {
            match mount_bind_recursive(&**source, &**target) {
                // It has gone since it was found.
                Err(Errno::NOENT) if rustix::fs::lstat(&**target).is_err() => {}
                Ok(()) if *is_read_only => make_read_only(target)?,
                mounted => mounted?,
            }
        }
        // Its folder so far may lie beneath one of them.
        Ok(chdir(&*folder)?)
    };
    #[allow(unsafe_code)]
    // SAFETY: `enter` only makes system calls on what was prepared above, and takes no lock.
    unsafe {
        command.pre_exec(enter);
    }
    Ok(())
}

fn write(path: &CStr, text: &str) -> io::Result<()> {
    let file = rustix::fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
    Ok(rustix::io::write(file, text.as_bytes()).map(drop)?)
}

/// Unlike a remount, this leaves alone the flags that a user namespace may not change.
fn make_read_only(target: &CStr) -> io::Result<()> {
    let wanted = libc::mount_attr {
        attr_set: libc::MOUNT_ATTR_RDONLY,
        attr_clr: 0,
        propagation: 0,
        userns_fd: 0,
    };
    let (path, size) = (target.as_ptr(), size_of_val(&wanted));
    #[allow(unsafe_code)]
    // SAFETY: both pointers are to values that outlive the call, and `size` is that of the second.
    let status = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path,
            libc::AT_RECURSIVE,
            &raw const wanted,
            size,
        )
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
