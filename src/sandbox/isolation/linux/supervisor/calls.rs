//! The system calls that the supervisor sees, and where each has its arguments.

use libc::{c_int, c_long};

/// libc does not name it on every target. Calls added since Linux 5.1 have one number everywhere.
const FCHMODAT2: c_long = 452;
const IOPRIO_WHO_PROCESS: c_int = 1;

/// The positions of a path, and of the folder that it is relative to if that is not the working directory.
#[derive(Debug, Clone, Copy)]
pub struct PathAt {
    pub folder: Option<u8>,
    pub path: u8,
}

const fn path(path: u8) -> PathAt {
    PathAt { folder: None, path }
}

const fn at(folder: u8) -> PathAt {
    PathAt { folder: Some(folder), path: folder + 1 }
}

#[derive(Debug, Clone, Copy)]
pub enum Call {
    /// Without flags it is `creat`.
    Open {
        at: PathAt,
        flags: Option<u8>,
    },
    Truncate(PathAt),
    Create(PathAt),
    Remove(PathAt),
    Rename(PathAt, PathAt),
    Link(PathAt, PathAt),
    /// Sets a mode or times.
    Metadata {
        at: PathAt,
        flags: Option<u8>,
    },
    MetadataOfOpenFile,
    Ioctl,
    Connect,
    Bind,
    Listen,
    SendTo,
    SendMessage,
    SendMessages,
    Signal(Target),
    /// Its first argument is a thread.
    Schedule,
    /// Its first argument says what the second is, and has this value for a process.
    Priority {
        of_process: c_int,
    },
    SystemV,
}

/// What the first argument of a call that sends a signal is.
#[derive(Debug, Clone, Copy)]
pub enum Target {
    ProcessOrGroup,
    Process,
    Descriptor,
}

pub fn watched() -> impl Iterator<Item = (c_long, Call)> {
    EVERYWHERE.iter().chain(LEGACY).copied()
}

const EVERYWHERE: &[(c_long, Call)] = &[
    (libc::SYS_openat, Call::Open { at: at(0), flags: Some(2) }),
    (libc::SYS_truncate, Call::Truncate(path(0))),
    (libc::SYS_mkdirat, Call::Create(at(0))),
    (libc::SYS_mknodat, Call::Create(at(0))),
    (libc::SYS_symlinkat, Call::Create(at(1))),
    (libc::SYS_unlinkat, Call::Remove(at(0))),
    (libc::SYS_renameat2, Call::Rename(at(0), at(2))),
    (libc::SYS_linkat, Call::Link(at(0), at(2))),
    (libc::SYS_fchmod, Call::MetadataOfOpenFile),
    (libc::SYS_fchmodat, Call::Metadata { at: at(0), flags: None }),
    (FCHMODAT2, Call::Metadata { at: at(0), flags: Some(3) }),
    (libc::SYS_utimensat, Call::Metadata { at: at(0), flags: Some(3) }),
    (libc::SYS_ioctl, Call::Ioctl),
    (libc::SYS_connect, Call::Connect),
    (libc::SYS_bind, Call::Bind),
    (libc::SYS_listen, Call::Listen),
    (libc::SYS_sendto, Call::SendTo),
    (libc::SYS_sendmsg, Call::SendMessage),
    (libc::SYS_sendmmsg, Call::SendMessages),
    (libc::SYS_kill, Call::Signal(Target::ProcessOrGroup)),
    (libc::SYS_tkill, Call::Signal(Target::Process)),
    (libc::SYS_tgkill, Call::Signal(Target::Process)),
    (libc::SYS_rt_sigqueueinfo, Call::Signal(Target::Process)),
    (libc::SYS_rt_tgsigqueueinfo, Call::Signal(Target::Process)),
    (libc::SYS_pidfd_send_signal, Call::Signal(Target::Descriptor)),
    (libc::SYS_sched_setaffinity, Call::Schedule),
    (libc::SYS_sched_setattr, Call::Schedule),
    (libc::SYS_sched_setparam, Call::Schedule),
    (libc::SYS_sched_setscheduler, Call::Schedule),
    (libc::SYS_setpriority, Call::Priority { of_process: libc::PRIO_PROCESS as c_int }),
    (libc::SYS_ioprio_set, Call::Priority { of_process: IOPRIO_WHO_PROCESS }),
    (libc::SYS_shmget, Call::SystemV),
    (libc::SYS_shmat, Call::SystemV),
    (libc::SYS_shmctl, Call::SystemV),
    (libc::SYS_semget, Call::SystemV),
    (libc::SYS_semop, Call::SystemV),
    (libc::SYS_semtimedop, Call::SystemV),
    (libc::SYS_semctl, Call::SystemV),
    (libc::SYS_msgget, Call::SystemV),
    (libc::SYS_msgsnd, Call::SystemV),
    (libc::SYS_msgrcv, Call::SystemV),
    (libc::SYS_msgctl, Call::SystemV),
];

#[cfg(target_arch = "x86_64")]
const LEGACY: &[(c_long, Call)] = &[
    (libc::SYS_open, Call::Open { at: path(0), flags: Some(1) }),
    (libc::SYS_creat, Call::Open { at: path(0), flags: None }),
    (libc::SYS_mkdir, Call::Create(path(0))),
    (libc::SYS_mknod, Call::Create(path(0))),
    (libc::SYS_symlink, Call::Create(path(1))),
    (libc::SYS_unlink, Call::Remove(path(0))),
    (libc::SYS_rmdir, Call::Remove(path(0))),
    (libc::SYS_rename, Call::Rename(path(0), path(1))),
    (libc::SYS_renameat, Call::Rename(at(0), at(2))),
    (libc::SYS_link, Call::Link(path(0), path(1))),
    (libc::SYS_chmod, Call::Metadata { at: path(0), flags: None }),
    (libc::SYS_utime, Call::Metadata { at: path(0), flags: None }),
    (libc::SYS_utimes, Call::Metadata { at: path(0), flags: None }),
    (libc::SYS_futimesat, Call::Metadata { at: at(0), flags: None }),
];
#[cfg(not(target_arch = "x86_64"))]
const LEGACY: &[(c_long, Call)] = &[];
