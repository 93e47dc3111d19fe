//! Decides where the server may connect and send.

use std::ffi::OsStr;
use std::io;
use std::mem::offset_of;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

use libc::c_int;

use super::caller::Caller;
use super::dns::{self, NameServer};
use super::files::{Files, real_path};
use super::hosts::Hosts;
use super::listener::Answer;
use super::listener::Decision::{self, Later, Now};
use super::own_sockets::OwnSockets;
use crate::sandbox::isolation::network::{AllowedHost, destination};
use crate::sandbox::isolation::{Denials, Policy, Refusal};

pub struct Sockets {
    mock_web: SocketAddr,
    hosts: Arc<Hosts>,
    name_server: Arc<NameServer>,
    own: OwnSockets,
    denials: Denials,
}

enum Address {
    Internet(SocketAddr),
    Path(PathBuf),
    /// With `@` for each zero byte. It is empty when the kernel is to choose.
    Abstract(String),
    /// Dissolves a connection.
    Unspecified,
    /// Netlink, or none at all.
    Harmless,
}

impl Sockets {
    pub fn new(policy: &Policy) -> Self {
        let (hosts, denials) = (Arc::new(Hosts::new(policy.allowed.clone())), policy.denials.clone());
        let name_server = Arc::new(NameServer::new(hosts.clone(), denials.clone()));
        Self {
            mock_web: (Ipv4Addr::LOCALHOST, policy.port).into(),
            hosts,
            name_server,
            own: OwnSockets::default(),
            denials,
        }
    }

    pub fn connect(&mut self, caller: &Caller, files: &Files) -> Decision {
        let socket = caller.int(0);
        match (Address::read(caller, caller.word(1), caller.int(2)), caller.is_udp(socket)) {
            (Ok(Address::Internet(to)), Ok(true)) => Now(self.connect_udp(caller, to)),
            (Ok(Address::Internet(to)), Ok(false)) => {
                let is_open = to == self.mock_web || self.hosts.allow(to) || self.own.listens_on(to);
                if is_open { Now(Answer::Proceed) } else { self.if_allowed(to, Refusal::Connection) }
            }
            (Ok(Address::Unspecified), _) => Now(Answer::Proceed),
            (Ok(local), Ok(_)) => Now(self.reach_locally(caller, local, files)),
            _ => Now(Answer::REFUSE),
        }
    }

    pub fn bind(&mut self, caller: &Caller, files: &Files) -> Answer {
        match Address::read(caller, caller.word(1), caller.int(2)) {
            Ok(Address::Path(path)) => files.note_new(&caller.route_from(libc::AT_FDCWD, &path)),
            Ok(Address::Abstract(_)) => self.own.add_abstract(&caller.descriptor(caller.int(0))),
            // musl's resolver binds first. If that works it ignores a refused query, and waits seconds for the answer.
            Ok(Address::Internet(local)) if caller.is_udp(caller.int(0)).unwrap_or(true) => {
                return if local.port() == 0 && !self.hosts.is_empty() { Answer::Proceed } else { Answer::REFUSE };
            }
            _ => {}
        }
        Answer::Proceed
    }

    /// Where we can, a listener on every interface hears loopback only, so that no other machine calls the server.
    pub fn listen(&mut self, caller: &Caller) -> Answer {
        if !caller.is_tcp(caller.int(0)) {
            return Answer::Proceed;
        }
        self.own.add_listener(caller.descriptor(caller.int(0)));
        if let Ok(socket) = caller.borrow(caller.int(0)) {
            // SAFETY: the name is a literal of that length.
            unsafe {
                libc::setsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_BINDTODEVICE, c"lo".as_ptr().cast(), 2)
            };
        }
        Answer::Proceed
    }

    pub fn send_to(&self, caller: &Caller, files: &Files) -> Decision {
        match Address::read(caller, caller.word(4), caller.int(5)) {
            Ok(Address::Internet(to)) if to.port() == dns::PORT && !self.hosts.allow(to) => {
                let message = caller.read(caller.word(1), (caller.word(2) as usize).min(dns::LONGEST_MESSAGE));
                let passes = message.is_ok_and(|message| self.name_server.lets_pass(&message, to.ip()));
                Now(if passes { Answer::Proceed } else { Answer::REFUSE })
            }
            Ok(Address::Internet(to)) => self.if_allowed(to, Refusal::Datagram),
            Ok(local) => Now(self.reach_locally(caller, local, files)),
            Err(_) => Now(Answer::REFUSE),
        }
    }

    pub fn send_messages(&self, caller: &Caller, count: u32, files: &Files) -> Decision {
        // A stream goes where it was connected to.
        if caller.is_stream(caller.int(0)) {
            return Now(Answer::Proceed);
        }
        for index in 0..u64::from(count.min(libc::UIO_MAXIOV.cast_unsigned())) {
            let header = caller.word(1).wrapping_add(index * size_of::<libc::mmsghdr>() as u64);
            let answer = match Address::of_message(caller, header) {
                Ok(Address::Internet(to)) if count == 1 => return self.if_allowed(to, Refusal::Datagram),
                Ok(Address::Internet(to)) => judge(&self.hosts, &self.denials, to, Refusal::Datagram),
                Ok(local) => self.reach_locally(caller, local, files),
                Err(_) => Answer::REFUSE,
            };
            if !matches!(answer, Answer::Proceed) {
                return Now(answer);
            }
        }
        Now(Answer::Proceed)
    }

    /// A refusal is not noted, since programs connect a UDP socket just to learn their route, often to port 0.
    fn connect_udp(&self, caller: &Caller, to: SocketAddr) -> Answer {
        if to.port() == 0 || self.hosts.allow(to) {
            return Answer::Proceed;
        } else if to.port() != dns::PORT {
            return Answer::REFUSE;
        }
        let descriptor = caller.int(0);
        let flags =
            caller.descriptor_field(descriptor, "flags").and_then(|octal| c_int::from_str_radix(&octal, 8).ok());
        match self.name_server.connect(to, flags.is_some_and(|flags| flags & libc::O_NONBLOCK != 0)) {
            Ok(socket) => Answer::Replace { descriptor, socket },
            Err(error) => Answer::failure(&error),
        }
    }

    fn if_allowed(&self, to: SocketAddr, refusal: fn(AllowedHost) -> Refusal) -> Decision {
        if self.hosts.allow(to) || self.hosts.names().next().is_none() {
            return Now(judge(&self.hosts, &self.denials, to, refusal));
        }
        // The server may have the address from /etc/hosts, or from the real name server.
        let (hosts, denials) = (self.hosts.clone(), self.denials.clone());
        Later(Box::new(move || {
            hosts.names().for_each(|name| drop(hosts.resolve(name)));
            judge(&hosts, &denials, to, refusal)
        }))
    }

    fn reach_locally(&self, caller: &Caller, address: Address, files: &Files) -> Answer {
        let name = match address {
            Address::Harmless => return Answer::Proceed,
            Address::Internet(_) | Address::Unspecified => return Answer::REFUSE,
            Address::Abstract(name) => match self.own.has_abstract(&name) {
                Some(true) => return Answer::Proceed,
                Some(false) => name,
                None => return Answer::Fail(libc::ECONNREFUSED),
            },
            Address::Path(path) => match real_path(&caller.route_from(libc::AT_FDCWD, &path), true) {
                Ok(real) if files.is_writable(&real) => return Answer::Proceed,
                Ok(real) => if path.is_absolute() { path } else { real }.to_string_lossy().into_owned(),
                Err(error) => return Answer::failure(&error),
            },
        };
        self.denials.record(Refusal::Socket(name));
        Answer::REFUSE
    }
}

fn judge(hosts: &Hosts, denials: &Denials, to: SocketAddr, refusal: fn(AllowedHost) -> Refusal) -> Answer {
    if hosts.allow(to) {
        return Answer::Proceed;
    }
    denials.record(refusal(hosts.describe(to)));
    Answer::REFUSE
}

impl Address {
    fn read(caller: &Caller, pointer: u64, length: c_int) -> io::Result<Self> {
        if pointer == 0 || length == 0 {
            return Ok(Self::Harmless);
        }
        let bytes = caller.read(pointer, (length.cast_unsigned() as usize).min(size_of::<libc::sockaddr_storage>()))?;
        Self::parse(&bytes).ok_or(io::ErrorKind::InvalidInput.into())
    }

    fn of_message(caller: &Caller, header: u64) -> io::Result<Self> {
        let bytes = caller.read(header, size_of::<libc::msghdr>())?;
        let pointer = chunk(&bytes, offset_of!(libc::msghdr, msg_name)).map(usize::from_ne_bytes);
        let length = chunk(&bytes, offset_of!(libc::msghdr, msg_namelen)).map(c_int::from_ne_bytes);
        let (pointer, length) = pointer.zip(length).ok_or(io::ErrorKind::InvalidInput)?;
        Self::read(caller, pointer as u64, length)
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let internet = |host: IpAddr| {
            Some(Self::Internet(SocketAddr::new(destination(host), u16::from_be_bytes(chunk(bytes, 2)?))))
        };
        match (u16::from_ne_bytes(chunk(bytes, 0)?).into(), &bytes[2..]) {
            (libc::AF_INET, _) => internet(chunk::<4>(bytes, offset_of!(libc::sockaddr_in, sin_addr))?.into()),
            (libc::AF_INET6, _) => internet(chunk::<16>(bytes, offset_of!(libc::sockaddr_in6, sin6_addr))?.into()),
            (libc::AF_UNIX, name @ ([] | [0, ..])) => {
                Some(Self::Abstract(String::from_utf8_lossy(name).replace('\0', "@")))
            }
            (libc::AF_UNIX, path) => Some(Self::Path(OsStr::from_bytes(path.split(|byte| *byte == 0).next()?).into())),
            (libc::AF_UNSPEC, _) => Some(Self::Unspecified),
            (libc::AF_NETLINK, _) => Some(Self::Harmless),
            _ => None,
        }
    }
}

fn chunk<const N: usize>(bytes: &[u8], start: usize) -> Option<[u8; N]> {
    bytes.get(start..)?.first_chunk().copied()
}
