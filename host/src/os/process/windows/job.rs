//! A Job Object: a tree of processes that the system keeps together, and ends when the host goes.

#![allow(unsafe_code, reason = "the standard library has no Job Objects")]

use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrInvalid, HandleOrNull, OwnedHandle};
use std::process::Child;
use std::ptr::{null, null_mut};

use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_BASIC_ACCOUNTING_INFORMATION,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicAccountingInformation,
    JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject,
    TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{OpenThread, ResumeThread, THREAD_SUSPEND_RESUME};

pub struct Job(OwnedHandle);

fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn owned(handle: impl TryInto<OwnedHandle>) -> io::Result<OwnedHandle> {
    handle.try_into().map_err(|_| io::Error::last_os_error())
}

impl Job {
    /// No process can leave it, and one that crashes shows no dialog to wait at.
    pub fn new() -> io::Result<Self> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags =
            JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: the new handle is ours alone, and `limits` has the type and size that `class` calls for.
        unsafe {
            let job = owned(HandleOrNull::from_raw_handle(CreateJobObjectW(null(), null())))?;
            check(SetInformationJobObject(
                job.as_raw_handle(),
                class,
                (&raw const limits).cast(),
                size,
            ))?;
            Ok(Self(job))
        }
    }

    /// Takes in a process that was started suspended, so that it has started nothing yet, and lets it run.
    pub fn adopt(&self, child: &Child) -> io::Result<()> {
        let mut thread =
            THREADENTRY32 { dwSize: size_of::<THREADENTRY32>() as u32, ..Default::default() };
        // SAFETY: every handle is open while it is used, the new ones are ours alone, and `thread` says its own size.
        unsafe {
            check(AssignProcessToJobObject(self.0.as_raw_handle(), child.as_raw_handle()))?;
            // `Child` does not keep the handle of its first thread.
            let all = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
            let all = owned(HandleOrInvalid::from_raw_handle(all))?;
            check(Thread32First(all.as_raw_handle(), &raw mut thread))?;
            while thread.th32OwnerProcessID != child.id() {
                check(Thread32Next(all.as_raw_handle(), &raw mut thread))?;
            }
            let first = OpenThread(THREAD_SUSPEND_RESUME, 0, thread.th32ThreadID);
            let first = owned(HandleOrNull::from_raw_handle(first))?;
            check((ResumeThread(first.as_raw_handle()) != u32::MAX).into())
        }
    }

    pub fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) };
    }

    pub fn is_empty(&self) -> bool {
        let mut counts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        let (class, size) = (JobObjectBasicAccountingInformation, size_of_val(&counts) as u32);
        let (job, into) = (self.0.as_raw_handle(), (&raw mut counts).cast());
        // SAFETY: the handle is open, and `counts` has the type and size that `class` calls for.
        unsafe { QueryInformationJobObject(job, class, into, size, null_mut()) };
        counts.ActiveProcesses == 0
    }
}
