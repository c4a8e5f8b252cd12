//! Our values as WASI's.

use std::io::ErrorKind;
use std::time::{Duration, SystemTime};

use turnbox_gate::{Error, ErrorCode as Ours};
use wasmtime_wasi::p2::FsError;
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorFlags, DescriptorStat, DescriptorType, ErrorCode,
};

use crate::run::filesystem::{Descriptor, Fault};
use crate::workspace::{Kind, Stat};

/// It passes as a trap as far as [`error`], which has the run to keep a refusal in.
impl From<Fault> for FsError {
    fn from(fault: Fault) -> Self {
        Self::trap(fault)
    }
}

/// The guest's error, and the refusal behind it. The outer error ends the run.
pub fn error(error: FsError) -> wasmtime::Result<(ErrorCode, Option<Error>)> {
    let fault = match error.downcast() {
        Ok(code) => return Ok((code, None)),
        Err(other) => other.downcast::<Fault>()?,
    };
    match (code(&fault), fault) {
        (code, Fault::Plain(_)) => Ok((code, None)),
        (code, Fault::Refused(refusal)) => Ok((code, Some(refusal))),
        (_, Fault::Fatal(error)) => Err(error.into()),
    }
}

pub fn code(fault: &Fault) -> ErrorCode {
    match fault {
        Fault::Plain(kind) => match kind {
            ErrorKind::AlreadyExists => ErrorCode::Exist,
            ErrorKind::CrossesDevices => ErrorCode::CrossDevice,
            ErrorKind::DirectoryNotEmpty => ErrorCode::NotEmpty,
            ErrorKind::InvalidFilename => ErrorCode::NameTooLong,
            ErrorKind::InvalidInput => ErrorCode::Invalid,
            ErrorKind::IsADirectory => ErrorCode::IsDirectory,
            ErrorKind::NotADirectory => ErrorCode::NotDirectory,
            ErrorKind::NotConnected => ErrorCode::BadDescriptor,
            ErrorKind::NotFound => ErrorCode::NoEntry,
            ErrorKind::PermissionDenied => ErrorCode::Access,
            ErrorKind::Unsupported => ErrorCode::Unsupported,
            _ => ErrorCode::Io,
        },
        Fault::Refused(error) | Fault::Fatal(error) => match error.code {
            Ours::AlreadyExists => ErrorCode::Exist,
            Ours::BadRequest => ErrorCode::Invalid,
            Ours::BudgetExceeded => ErrorCode::Quota,
            Ours::Busy | Ours::Conflict => ErrorCode::Busy,
            Ours::NotFound => ErrorCode::NoEntry,
            Ours::TooLarge => ErrorCode::FileTooLarge,
            Ours::UnsupportedCapability => ErrorCode::Unsupported,
            Ours::ApprovalPending
            | Ours::Blocked
            | Ours::OutsideWorkspace
            | Ours::PermissionDenied => ErrorCode::Access,
            _ => ErrorCode::Io,
        },
    }
}

pub fn kind(kind: Kind) -> DescriptorType {
    match kind {
        Kind::File => DescriptorType::RegularFile,
        Kind::Folder => DescriptorType::Directory,
        Kind::Link => DescriptorType::SymbolicLink,
        Kind::Special => DescriptorType::Unknown,
    }
}

pub fn stat(stat: Stat) -> DescriptorStat {
    let since = stat.modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let time = Some(Datetime { seconds: since.as_secs(), nanoseconds: since.subsec_nanos() });
    DescriptorStat {
        type_: kind(stat.kind),
        link_count: 1,
        size: stat.size,
        data_access_timestamp: time,
        data_modification_timestamp: time,
        status_change_timestamp: time,
    }
}

pub fn time(Datetime { seconds, nanoseconds }: Datetime) -> Result<SystemTime, ErrorCode> {
    let since = Duration::from_secs(seconds).checked_add(Duration::from_nanos(nanoseconds.into()));
    since.and_then(|since| SystemTime::UNIX_EPOCH.checked_add(since)).ok_or(ErrorCode::Overflow)
}

pub fn flags(descriptor: &Descriptor) -> DescriptorFlags {
    let only = |flag, is_set| if is_set { flag } else { DescriptorFlags::empty() };
    match *descriptor {
        Descriptor::Folder(_) => DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY,
        Descriptor::File { reads, writes, .. } => {
            only(DescriptorFlags::READ, reads) | only(DescriptorFlags::WRITE, writes)
        }
    }
}
