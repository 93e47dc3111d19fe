//! The thread that waits for a decision: its arguments, its memory and its descriptors.

use std::ffi::{CString, OsString};
use std::fs;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use libc::{c_int, pid_t};

use super::super::kernel::check;
use super::calls::PathAt;
use super::listener::owned;

/// No page is smaller, so a read that stays within one of these is whole or fails.
const PAGE: u64 = 4096;

pub struct Caller {
    pub thread: pid_t,
    pub arguments: [u64; 6],
}

impl Caller {
    pub fn word(&self, position: u8) -> u64 {
        self.arguments[usize::from(position)]
    }

    pub fn int(&self, position: u8) -> c_int {
        self.word(position) as c_int
    }

    /// Not by `process_vm_readv`, which some container runtimes forbid.
    pub fn read(&self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        fs::File::open(self.entry("mem"))?.read_exact_at(&mut bytes, address).map(|()| bytes)
    }

    /// The path as the caller wrote it. A null pointer gives an empty one.
    pub fn path(&self, at: PathAt) -> io::Result<PathBuf> {
        let (mut address, mut text) = (self.word(at.path), Vec::new());
        while address != 0 {
            let length = PAGE - address % PAGE;
            let page = self.read(address, length as usize)?;
            let end = memchr::memchr(0, &page);
            text.extend(&page[..end.unwrap_or(page.len())]);
            if end.is_some() {
                break;
            } else if text.len() >= libc::PATH_MAX as usize {
                return Err(io::Error::from_raw_os_error(libc::ENAMETOOLONG));
            }
            address = address.wrapping_add(length);
        }
        Ok(OsString::from_vec(text).into())
    }

    /// A path that leads us where the argument leads the caller.
    pub fn route(&self, at: PathAt) -> io::Result<PathBuf> {
        Ok(self.route_from(at.folder.map_or(libc::AT_FDCWD, |folder| self.int(folder)), &self.path(at)?))
    }

    pub fn route_from(&self, folder: RawFd, path: &Path) -> PathBuf {
        let own = [
            ("/proc/self", ""),
            ("/proc/thread-self", ""),
            ("/dev/fd", "fd"),
            ("/dev/stdin", "fd/0"),
            ("/dev/stdout", "fd/1"),
            ("/dev/stderr", "fd/2"),
        ];
        let (base, rest) = match own.iter().find_map(|(name, entry)| Some((entry, path.strip_prefix(name).ok()?))) {
            Some((entry, rest)) => (self.entry(entry), rest),
            None if path.is_absolute() => return path.to_owned(),
            None if folder == libc::AT_FDCWD => (self.entry("cwd"), path),
            None => (self.descriptor(folder), path),
        };
        // Joining nothing would add a slash, which only a folder takes.
        if rest.as_os_str().is_empty() { base } else { base.join(rest) }
    }

    pub fn descriptor(&self, number: RawFd) -> PathBuf {
        self.entry(&format!("fd/{number}"))
    }

    /// A line of what the kernel tells of a descriptor.
    pub fn descriptor_field(&self, number: RawFd, name: &str) -> Option<String> {
        field(&fs::read_to_string(self.entry(&format!("fdinfo/{number}"))).ok()?, name).map(str::to_owned)
    }

    pub fn is_udp(&self, socket: RawFd) -> io::Result<bool> {
        self.protocol(socket).map(|name| name.starts_with(b"UDP"))
    }

    pub fn is_tcp(&self, socket: RawFd) -> bool {
        self.protocol(socket).is_ok_and(|name| name.starts_with(b"TCP"))
    }

    pub fn is_stream(&self, socket: RawFd) -> bool {
        self.protocol(socket).is_ok_and(|name| name.starts_with(b"TCP") || name.starts_with(b"UNIX-STREAM"))
    }

    fn protocol(&self, socket: RawFd) -> io::Result<[u8; 32]> {
        let (path, mut name) = (CString::new(self.descriptor(socket).into_os_string().into_vec())?, [0_u8; 32]);
        // SAFETY: both strings end in a zero, and the kernel writes no more than the buffer holds.
        let length = unsafe {
            libc::getxattr(path.as_ptr(), c"system.sockprotoname".as_ptr(), name.as_mut_ptr().cast(), name.len())
        };
        check(length as libc::c_long).map(|()| name)
    }

    /// The caller's own open file. Docker's default profile forbids this.
    pub fn borrow(&self, number: RawFd) -> io::Result<OwnedFd> {
        let status = fs::read_to_string(self.entry("status"))?;
        let process: pid_t = field(&status, "Tgid").and_then(|id| id.parse().ok()).ok_or(io::ErrorKind::NotFound)?;
        // SAFETY: both calls take plain integers and make a descriptor.
        unsafe {
            let process = owned(libc::syscall(libc::SYS_pidfd_open, process, 0))?;
            owned(libc::syscall(libc::SYS_pidfd_getfd, process.as_raw_fd(), number, 0))
        }
    }

    fn entry(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.thread).into()
    }
}

/// The first word after `name:` in one of the kernel's files of such lines.
pub fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')?.split_whitespace().next())
}
