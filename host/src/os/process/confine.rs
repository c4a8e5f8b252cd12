//! The native sandbox: Landlock for files, and seccomp for the rest.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, Scope,
};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use crate::os::{Confinement, Level, name_from_text};

/// The rest of /dev is hidden, since reading a disk would show every file on it.
const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

type Fallible<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Fails, rather than leave out what the kernel does not know.
fn strict() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

/// The newest Landlock that both the kernel and this code know. Before 3 it cannot stop `truncate`.
fn abi() -> Result<ABI, String> {
    let cap = std::env::var("TURNBOX_LANDLOCK_ABI").ok().and_then(|cap| cap.parse().ok());
    let is_known = |abi: &ABI| {
        let ruleset = strict().handle_access(AccessFs::from_all(*abi));
        ruleset.is_ok_and(|ruleset| *abi != ABI::V6 || ruleset.scope(Scope::Signal).is_ok())
    };
    let known = [ABI::V9, ABI::V6, ABI::V3].into_iter();
    known.filter(|abi| cap.is_none_or(|cap| *abi as i32 <= cap)).find(is_known).ok_or_else(|| {
        "it needs Linux 6.2 or later, with `landlock` in the kernel's `lsm=` list".to_owned()
    })
}

pub fn confinement_level() -> Result<Level, String> {
    let abi = abi()? as i32;
    Ok(Level { has_sockets: abi >= ABI::V9 as i32, shields_processes: abi >= ABI::V6 as i32 })
}

/// Makes `command` confine itself before it starts, or fail to start.
pub fn confine(command: &mut Command, confinement: &Confinement) -> io::Result<()> {
    if !confinement.covers.is_empty() {
        super::cover::cover(command, &confinement.covers)?;
    }
    let level = confinement.level;
    let mut files = Some(file_rules(confinement, &level).map_err(io::Error::other)?);
    let calls = call_rules(confinement, &level).map_err(io::Error::other)?;
    let enter = move || {
        let refused = || io::Error::from(io::ErrorKind::PermissionDenied);
        let none = CapabilitySet::empty();
        set_capabilities(
            None,
            CapabilitySets { effective: none, permitted: none, inheritable: none },
        )?;
        // This also sets `no_new_privs`, so that even root's `exec` gains nothing back.
        files.take().ok_or_else(refused)?.restrict_self().map_err(|_| refused())?;
        seccompiler::apply_filter(&calls).map_err(|_| refused())
    };
    #[allow(unsafe_code)]
    // SAFETY: `enter` only makes system calls on what was prepared above, and takes no lock.
    unsafe {
        command.pre_exec(enter);
    }
    Ok(())
}

fn file_rules(confinement: &Confinement, level: &Level) -> Fallible<RulesetCreated> {
    let abi = match (level.has_sockets, level.shields_processes) {
        (true, _) => ABI::V9,
        (_, true) => ABI::V6,
        _ => ABI::V3,
    };
    let (read, all) = (AccessFs::from_read(abi), AccessFs::from_all(abi));
    let mut ruleset = strict().handle_access(all)?;
    if level.shields_processes {
        ruleset = ruleset.scope(Scope::Signal | Scope::AbstractUnixSocket)?;
    }
    let mut rules = Rules { ruleset: ruleset.create()?, for_files: AccessFs::from_file(abi) };

    let paths = |texts: &[String]| -> Vec<PathBuf> {
        texts.iter().filter_map(|text| crate::os::canonical(name_from_text(text)).ok()).collect()
    };
    let hidden = [paths(&confinement.hidden), vec!["/dev".into()]].concat();
    rules.allow_around(Path::new("/"), &hidden, read)?;
    for path in paths(&confinement.readable) {
        rules.allow(&path, read | (all & AccessFs::ResolveUnix))?;
    }
    for path in paths(&confinement.writable).into_iter().chain(DEVICES.map(Into::into)) {
        rules.allow(&path, all)?;
    }
    for folder in paths(confinement.pipes.as_slice()) {
        rules.allow(&folder.join("in"), AccessFs::WriteFile.into())?;
        rules.allow(&folder.join("out"), AccessFs::ReadFile.into())?;
    }
    Ok(rules.ruleset)
}

struct Rules {
    ruleset: RulesetCreated,
    /// The rights that mean anything for what is not a folder.
    for_files: BitFlags<AccessFs>,
}

impl Rules {
    fn allow(&mut self, path: &Path, access: BitFlags<AccessFs>) -> Fallible<()> {
        let opened =
            File::options().read(true).custom_flags(libc::O_PATH | libc::O_NOFOLLOW).open(path);
        let Ok(file) = opened else { return Ok(()) };
        let metadata = file.metadata()?;
        // A link is judged by where it leads.
        if !metadata.is_symlink() {
            let access = if metadata.is_dir() { access } else { access & self.for_files };
            (&mut self.ruleset).add_rule(PathBeneath::new(file, access))?;
        }
        Ok(())
    }

    /// Landlock can only allow, so a path is hidden by allowing all that stands beside it, and
    /// beside each folder above it.
    fn allow_around(
        &mut self,
        path: &Path,
        hidden: &[PathBuf],
        access: BitFlags<AccessFs>,
    ) -> Fallible<()> {
        if !hidden.iter().any(|secret| secret.starts_with(path)) {
            return self.allow(path, access);
        }
        if !hidden.iter().any(|secret| secret == path) {
            for entry in fs::read_dir(path).into_iter().flatten().flatten() {
                self.allow_around(&entry.path(), hidden, access)?;
            }
        }
        Ok(())
    }
}

/// The system calls that fail with `EPERM`. One made for another architecture ends the process.
fn call_rules(confinement: &Confinement, level: &Level) -> Fallible<BpfProgram> {
    use SeccompCmpOp::{Eq, MaskedEq, Ne};
    let when = |conditions: &[(u8, SeccompCmpOp, u64)]| {
        let each = conditions.iter().cloned();
        let each = each.map(|(index, test, value)| {
            SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value)
        });
        SeccompRule::new(each.collect::<Result<_, _>>()?)
    };
    let mut families = vec![libc::AF_NETLINK];
    // Where Landlock cannot tell one socket's path from another's, any would lead out.
    families.extend(level.has_sockets.then_some(libc::AF_UNIX));
    families
        .extend([libc::AF_INET, libc::AF_INET6].into_iter().filter(|_| confinement.has_network));
    let of_another_family: Vec<_> =
        families.into_iter().map(|family| (0, Ne, family as u64)).collect();

    let mut refused = BTreeMap::from([
        (libc::SYS_socket, vec![when(&of_another_family)?]),
        (
            libc::SYS_ioctl,
            vec![when(&[(1, Eq, libc::TIOCSTI as _)])?, when(&[(1, Eq, libc::TIOCLINUX as _)])?],
        ),
    ]);
    if !level.has_sockets {
        // Either end of a pair of datagram sockets can send to any path. A raw one is the same.
        refused.insert(
            libc::SYS_socketpair,
            vec![when(&[(1, MaskedEq(2), libc::SOCK_DGRAM as u64)])?],
        );
    }
    let always = [
        // It would open sockets unseen.
        libc::SYS_io_uring_setup,
        libc::SYS_add_key,
        libc::SYS_keyctl,
        libc::SYS_request_key,
        libc::SYS_bpf,
        libc::SYS_perf_event_open,
        libc::SYS_userfaultfd,
    ];
    refused.extend(always.map(|call| (call, Vec::new())));
    if cfg!(target_arch = "x86_64") {
        // The x32 ABI has the same calls again, under the same architecture.
        const X32: i64 = 0x4000_0000;
        const X32_IOCTL: i64 = 514;
        let again: Vec<_> = refused.keys().chain([&X32_IOCTL]).map(|call| call | X32).collect();
        refused.extend(again.into_iter().map(|call| (call, Vec::new())));
    }
    let (allow, refuse) = (SeccompAction::Allow, SeccompAction::Errno(libc::EPERM as u32));
    Ok(SeccompFilter::new(refused, allow, refuse, std::env::consts::ARCH.try_into()?)?
        .try_into()?)
}
