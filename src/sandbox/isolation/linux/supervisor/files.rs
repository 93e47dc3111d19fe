//! Decides changes to a file's mode and times, and notes the writes that Landlock is about to refuse.

use std::ffi::CString;
use std::fs;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::super::kernel::HARMLESS_DEVICES;
use super::caller::Caller;
use super::calls::PathAt;
use super::listener::{Answer, owned};
use super::shared_memory::SharedMemory;
use crate::sandbox::isolation::{Denials, Policy, Refusal};

pub struct Files {
    writable: Vec<PathBuf>,
    shared_memory: SharedMemory,
    denials: Denials,
}

impl Files {
    pub fn new(policy: &Policy) -> Self {
        let writable = policy.writable.iter().filter_map(|folder| folder.canonicalize().ok()).collect();
        Self { writable, shared_memory: SharedMemory::default(), denials: policy.denials.clone() }
    }

    pub fn is_writable(&self, real: &Path) -> bool {
        self.writable.iter().any(|folder| real.starts_with(folder))
    }

    pub fn open(&mut self, caller: &Caller, at: PathAt, flags: Option<u8>) -> Answer {
        let flags = flags.map_or(libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC, |flags| caller.int(flags));
        let Ok(route) = caller.route(at) else { return Answer::Proceed };
        if let Some(answer) = self.shared_memory.open(&route, flags) {
            return answer;
        }
        match real_path(&route, true) {
            Ok(real) if flags & libc::O_EXCL == 0 && !HARMLESS_DEVICES.iter().any(|name| real == Path::new(name)) => {
                self.note(real);
            }
            Err(_) if flags & libc::O_CREAT != 0 => self.note_entry(&route),
            _ => {}
        }
        Answer::Proceed
    }

    pub fn truncate(&self, caller: &Caller, at: PathAt) -> Answer {
        if let Ok(real) = caller.route(at).and_then(|route| real_path(&route, true)) {
            self.note(real);
        }
        Answer::Proceed
    }

    pub fn create(&self, caller: &Caller, at: PathAt) -> Answer {
        caller.route(at).iter().for_each(|route| self.note_new(route));
        Answer::Proceed
    }

    pub fn remove(&mut self, caller: &Caller, at: PathAt) -> Answer {
        let Ok(route) = caller.route(at) else { return Answer::Proceed };
        self.shared_memory.remove(&route).unwrap_or_else(|| {
            real_path(&route, false).into_iter().for_each(|real| self.note(real));
            Answer::Proceed
        })
    }

    pub fn rename(&self, caller: &Caller, from: PathAt, to: PathAt) -> Answer {
        if let Ok(real) = caller.route(from).and_then(|route| real_path(&route, false)) {
            self.note(real);
            caller.route(to).iter().for_each(|route| self.note_entry(route));
        }
        Answer::Proceed
    }

    /// A link from outside is refused too, but as between two disks, and programs then copy.
    pub fn link(&mut self, caller: &Caller, from: PathAt, to: PathAt) -> Answer {
        let (Ok(from), Ok(to)) = (caller.route(from), caller.route(to)) else { return Answer::Proceed };
        self.shared_memory.link(&from, &to).unwrap_or_else(|| {
            self.note_new(&to);
            Answer::Proceed
        })
    }

    pub fn set_metadata(&self, caller: &Caller, at: PathAt, flags: Option<u8>) -> Answer {
        let follows = flags.is_none_or(|flags| caller.int(flags) & libc::AT_SYMLINK_NOFOLLOW == 0);
        let Ok(path) = caller.path(at) else { return Answer::Succeed };
        let route = caller.route_from(at.folder.map_or(libc::AT_FDCWD, |folder| caller.int(folder)), &path);
        // Without a path the descriptor is meant, and our route to that is a link.
        self.only_in_scratch(real_path(&route, follows || path.as_os_str().is_empty()))
    }

    pub fn set_metadata_of_open_file(&self, caller: &Caller) -> Answer {
        fs::read_link(caller.descriptor(caller.int(0))).map_or(Answer::Succeed, |real| self.only_in_scratch(Ok(real)))
    }

    /// Many requests change a device or a file system through a descriptor that is open only for reading.
    pub fn ioctl(&self, caller: &Caller) -> Answer {
        match fs::read_link(caller.descriptor(caller.int(0))) {
            // Sockets and pipes have no path.
            Ok(real) if real.is_relative() || self.is_writable(&real) => Answer::Proceed,
            Err(error) if error.kind() == io::ErrorKind::NotFound => Answer::Fail(libc::EBADF),
            _ => Answer::Fail(libc::ENOTTY),
        }
    }

    /// Notes the making of a file, unless it fails anyway because the name is taken.
    pub fn note_new(&self, route: &Path) {
        if route.symlink_metadata().is_err() {
            self.note_entry(route);
        }
    }

    /// Elsewhere the call succeeds and does nothing: installers and git give up if it fails.
    fn only_in_scratch(&self, real: io::Result<PathBuf>) -> Answer {
        match real {
            Ok(real) if self.is_writable(&real) => Answer::Proceed,
            Ok(_) => Answer::Succeed,
            Err(error) => Answer::failure(&error),
        }
    }

    fn note_entry(&self, route: &Path) {
        if let Some((Ok(folder), name)) = route.parent().map(|folder| real_path(folder, true)).zip(route.file_name()) {
            self.note(folder.join(name));
        }
    }

    fn note(&self, real: PathBuf) {
        if real.is_absolute() && !self.is_writable(&real) {
            self.denials.record(Refusal::Write(real));
        }
    }
}

/// Where a path leads, by the kernel's own walk. `follows` is about a link in the last place.
pub fn real_path(route: &Path, follows: bool) -> io::Result<PathBuf> {
    let route = CString::new(route.as_os_str().as_bytes())?;
    let flags = libc::O_PATH | libc::O_CLOEXEC | if follows { 0 } else { libc::O_NOFOLLOW };
    // SAFETY: the string outlives the call, which makes a descriptor. `OpenOptions` drops `O_PATH` on musl.
    let file = unsafe { owned(libc::open(route.as_ptr(), flags).into()) }?;
    fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()))
}
