//! The kernel's side of supervision, as seccomp_unotify(2) describes it.

use std::io;
use std::mem::zeroed;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

use libc::{c_int, pid_t};
use seccompiler::sock_filter;

use super::super::kernel::check;

/// The filter lets a message with just these flags pass: nobody could yet answer for the one that brings the listener.
pub const HANDOVER_FLAGS: c_int = libc::MSG_NOSIGNAL | libc::MSG_DONTROUTE | libc::MSG_EOR;
const SYNC_WAKE_UP: libc::c_ulong = 1;

pub enum Answer {
    /// The kernel makes the call, under Landlock.
    Proceed,
    /// The call returns 0 without being made.
    Succeed,
    Fail(c_int),
    /// The call returns a new descriptor for this file.
    Open {
        file: OwnedFd,
        closes_on_exec: bool,
    },
    /// The call returns 0, and the caller's descriptor is now this socket. That is how a connection is redirected.
    Replace {
        descriptor: RawFd,
        socket: OwnedFd,
    },
}

impl Answer {
    pub const REFUSE: Self = Self::Fail(libc::EACCES);

    pub fn failure(error: &io::Error) -> Self {
        Self::Fail(error.raw_os_error().unwrap_or(libc::EACCES))
    }
}

/// The launched process's end of the way by which its listener gets to us.
pub struct Handover(UnixStream);
pub struct Reception(UnixStream);
pub struct Listener(OwnedFd);

pub fn channel() -> io::Result<(Handover, Reception)> {
    UnixStream::pair().map(|(theirs, ours)| (Handover(theirs), Reception(ours)))
}

/// Tried on a throw-away thread, since a filter stays.
pub fn is_available() -> bool {
    let allow = [sock_filter { code: (libc::BPF_RET | libc::BPF_K) as u16, jt: 0, jf: 0, k: libc::SECCOMP_RET_ALLOW }];
    let attempt = move || {
        // SAFETY: the call takes plain integers.
        unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_usize, 0_usize, 0_usize, 0_usize) };
        install(&allow).is_ok()
    };
    std::thread::Builder::new().spawn(attempt).is_ok_and(|thread| thread.join().unwrap_or(false))
}

fn install(filter: &[sock_filter]) -> io::Result<OwnedFd> {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut().cast() };
    // Once we have a call, no signal restarts it, so nothing that we do for it is done twice.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: the program outlives the call, which returns a descriptor that nothing else owns.
    unsafe { owned(libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)) }
}

/// # Safety
/// `result` is that of a call which makes a descriptor.
pub unsafe fn owned(result: libc::c_long) -> io::Result<OwnedFd> {
    // SAFETY: the caller's promise.
    check(result).map(|()| unsafe { OwnedFd::from_raw_fd(result as RawFd) })
}

/// Gives `work` a message that holds a process id and has room for one descriptor.
fn with_message<T>(process: &mut pid_t, work: impl FnOnce(&mut libc::msghdr) -> T) -> T {
    let mut data = libc::iovec { iov_base: std::ptr::from_mut(process).cast(), iov_len: size_of::<pid_t>() };
    let mut control = [0_u64; 4];
    // SAFETY: zeroes are an empty message, and the macro only computes a size.
    let (mut message, room) = unsafe { (zeroed::<libc::msghdr>(), libc::CMSG_SPACE(size_of::<RawFd>() as u32)) };
    (message.msg_iov, message.msg_iovlen) = (&raw mut data, 1);
    (message.msg_control, message.msg_controllen) = (control.as_mut_ptr().cast(), room as _);
    work(&mut message)
}

impl Handover {
    /// Puts the calling thread under the supervisor. It neither allocates nor locks.
    pub fn submit(&self, filter: &[sock_filter]) -> io::Result<()> {
        let listener = install(filter)?;
        // SAFETY: the message has room for the header and the descriptor, and outlives the call.
        unsafe {
            with_message(&mut libc::getpid(), |message| {
                let header = libc::CMSG_FIRSTHDR(message);
                ((*header).cmsg_level, (*header).cmsg_type) = (libc::SOL_SOCKET, libc::SCM_RIGHTS);
                (*header).cmsg_len = libc::CMSG_LEN(size_of::<RawFd>() as u32) as _;
                libc::CMSG_DATA(header).cast::<RawFd>().write_unaligned(listener.as_raw_fd());
                check(libc::sendmsg(self.0.as_raw_fd(), message, HANDOVER_FLAGS) as libc::c_long)
            })
        }
    }
}

impl Reception {
    /// The listener and the process that was launched, or `None` if none was.
    pub fn receive(self) -> Option<(Listener, pid_t)> {
        let mut process = 0;
        // SAFETY: the message outlives the call, and the only header that it can get holds a descriptor.
        let listener = with_message(&mut process, |message| unsafe {
            uninterrupted(|| libc::recvmsg(self.0.as_raw_fd(), message, libc::MSG_CMSG_CLOEXEC) as c_int).ok()?;
            let header = libc::CMSG_FIRSTHDR(message);
            (!header.is_null()).then(|| OwnedFd::from_raw_fd(libc::CMSG_DATA(header).cast::<RawFd>().read_unaligned()))
        })?;
        // Running on the caller's processor makes a round trip several times quicker.
        // SAFETY: the request takes a plain integer.
        unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
        Some((Listener(listener), process))
    }
}

impl Listener {
    /// Waits for a call. `None` once no process is left.
    pub fn next(&self) -> Option<libc::seccomp_notif> {
        loop {
            let mut state = libc::pollfd { fd: self.0.as_raw_fd(), events: libc::POLLIN, revents: 0 };
            // SAFETY: `state` outlives the call.
            uninterrupted(|| unsafe { libc::poll(&raw mut state, 1, -1) }).ok()?;
            if state.revents & (libc::POLLHUP | libc::POLLNVAL) != 0 {
                return None;
            }
            if state.revents & libc::POLLIN == 0 {
                continue;
            }
            // SAFETY: the kernel wants zeroes, and fills them in.
            let mut notice: libc::seccomp_notif = unsafe { zeroed() };
            match self.request(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice) {
                Ok(()) => return Some(notice),
                // The caller was interrupted or killed in the meantime.
                Err(error) if error.raw_os_error() == Some(libc::ENOENT) => {}
                Err(_) => return None,
            }
        }
    }

    pub fn answer(&self, id: u64, answer: Answer) {
        let respond = |error: c_int, flags| {
            let mut response = libc::seccomp_notif_resp { id, val: 0, error: -error, flags };
            self.request(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response)
        };
        let give = |file: OwnedFd, flags: libc::c_ulong, number: RawFd, closes_on_exec: bool| {
            let mut gift = libc::seccomp_notif_addfd {
                id,
                flags: flags as u32,
                srcfd: file.as_raw_fd().cast_unsigned(),
                newfd: number.cast_unsigned(),
                newfd_flags: if closes_on_exec { libc::O_CLOEXEC.cast_unsigned() } else { 0 },
            };
            self.request(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut gift)
        };
        let answered = match answer {
            Answer::Proceed => respond(0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Answer::Succeed => respond(0, 0),
            Answer::Fail(error) => respond(error, 0),
            Answer::Open { file, closes_on_exec } => give(file, libc::SECCOMP_ADDFD_FLAG_SEND, 0, closes_on_exec),
            Answer::Replace { descriptor, socket } => {
                give(socket, libc::SECCOMP_ADDFD_FLAG_SETFD, descriptor, true).and_then(|()| respond(0, 0))
            }
        };
        // A caller that has no room for a descriptor is still waiting. One that has died is not.
        if let Err(error) = answered {
            respond(error.raw_os_error().unwrap_or(libc::EACCES), 0).ok();
        }
    }

    fn request<T>(&self, request: libc::Ioctl, argument: &mut T) -> io::Result<()> {
        // SAFETY: each request above comes with the structure that it takes.
        uninterrupted(|| unsafe { libc::ioctl(self.0.as_raw_fd(), request, std::ptr::from_mut(argument)) })
    }
}

fn uninterrupted(mut call: impl FnMut() -> c_int) -> io::Result<()> {
    loop {
        match check(call().into()) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

pub enum Decision {
    Now(Answer),
    /// It needs the network, for which the server's other calls must not wait.
    Later(Box<dyn FnOnce() -> Answer + Send>),
}
