//! POSIX semaphores and shared memory, which are files in /dev/shm to the C library. A launch gets its own, in
//! memory, so that it neither meets the user's nor leaves any behind.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use libc::c_int;

use super::listener::{Answer, owned};

/// Each name holds one of our own descriptors.
const MOST_NAMES: usize = 128;

/// Each method returns `None` for a call that is not about it.
#[derive(Default)]
pub struct SharedMemory(HashMap<OsString, Arc<OwnedFd>>);

impl SharedMemory {
    pub fn open(&mut self, path: &Path, flags: c_int) -> Option<Answer> {
        // An ordinary file there could not be read back, since reads do not come to us. It is refused like any other.
        let name = name(path).filter(|name| flags & libc::O_NOFOLLOW != 0 || name.as_bytes().starts_with(b"sem."))?;
        Some(match self.file(name, flags) {
            Ok(file) => Answer::Open { file: file.into(), closes_on_exec: flags & libc::O_CLOEXEC != 0 },
            Err(error) => Answer::failure(&error),
        })
    }

    pub fn link(&mut self, from: &Path, to: &Path) -> Option<Answer> {
        let memory = self.0.get(name(from)?)?.clone();
        Some(self.add(name(to)?, memory).map_or_else(|error| Answer::failure(&error), |()| Answer::Succeed))
    }

    pub fn remove(&mut self, path: &Path) -> Option<Answer> {
        self.0.remove(name(path)?).map(|_| Answer::Succeed)
    }

    fn file(&mut self, name: &OsStr, flags: c_int) -> io::Result<File> {
        if flags & libc::O_CREAT != 0 && (flags & libc::O_EXCL != 0 || !self.0.contains_key(name)) {
            // SAFETY: the name is a literal, and the call makes a descriptor.
            let memory = unsafe { owned(libc::memfd_create(c"shm".as_ptr(), libc::MFD_CLOEXEC).into()) }?;
            self.add(name, Arc::new(memory))?;
        }
        let memory = self.0.get(name).ok_or_else(|| io::Error::from_raw_os_error(libc::ENOENT))?;
        // Opened anew, so that each holder has its own position.
        let path = format!("/proc/self/fd/{}", memory.as_raw_fd());
        File::options().read(true).write(true).truncate(flags & libc::O_TRUNC != 0).open(path)
    }

    fn add(&mut self, name: &OsStr, memory: Arc<OwnedFd>) -> io::Result<()> {
        if self.0.contains_key(name) {
            Err(io::Error::from_raw_os_error(libc::EEXIST))
        } else if self.0.len() == MOST_NAMES {
            Err(io::Error::from_raw_os_error(libc::ENOSPC))
        } else {
            self.0.insert(name.to_owned(), memory);
            Ok(())
        }
    }
}

fn name(path: &Path) -> Option<&OsStr> {
    if path.parent() == Some(Path::new("/dev/shm")) { path.file_name() } else { None }
}
