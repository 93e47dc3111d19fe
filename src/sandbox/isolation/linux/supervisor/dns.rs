//! Stands in for the name server: it answers for the names of `--allow-net`, and notes the others.

use std::io::{self, Read, Write};
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use super::super::kernel::check;
use super::hosts::Hosts;
use crate::sandbox::isolation::network::Host;
use crate::sandbox::isolation::{Denials, Refusal};

pub const PORT: u16 = 53;
pub const LONGEST_MESSAGE: usize = 512;
/// Each has a thread.
const MOST_CONNECTIONS: usize = 64;
const HEADER: usize = 12;
const A: u16 = 1;
const AAAA: u16 = 28;
const NO_ERROR: u8 = 0;
/// Resolvers report it as they do a network that is down. "No such name" would be untrue.
const SERVER_FAILURE: u8 = 2;

pub struct NameServer {
    hosts: Arc<Hosts>,
    /// What a resolver appends to a name, each with its leading dot.
    search: Vec<String>,
    /// The system's own name servers.
    real: Vec<IpAddr>,
    denials: Denials,
}

/// RFC 1035, section 4.1.
struct Query<'a> {
    /// The header and the question.
    bytes: &'a [u8],
    name: String,
    kind: u16,
}

impl NameServer {
    pub fn new(hosts: Arc<Hosts>, denials: Denials) -> Self {
        let settings = std::fs::read_to_string("/etc/resolv.conf").unwrap_or_default();
        let lines = settings.lines().filter_map(|line| line.strip_prefix("search").or(line.strip_prefix("domain")));
        let domains = lines.flat_map(str::split_whitespace).map(|domain| domain.trim_matches('.').to_ascii_lowercase());
        let real = settings.lines().filter_map(|line| line.strip_prefix("nameserver")?.trim().parse().ok()).collect();
        Self { hosts, search: domains.map(|domain| format!(".{domain}")).collect(), real, denials }
    }

    /// A socket to put in the place of one that connects to a name server.
    pub fn connect(self: &Arc<Self>, to: SocketAddr, is_nonblocking: bool) -> io::Result<OwnedFd> {
        if Arc::strong_count(self) > MOST_CONNECTIONS {
            return Err(io::Error::from_raw_os_error(libc::EAGAIN));
        }
        let mut ends = [0; 2];
        // Packets keep their bounds as UDP's do, and unlike with UDP we learn when the other end closes.
        // SAFETY: the call fills the array with two descriptors that nothing else owns.
        let [mut ours, theirs] = unsafe {
            let kind = libc::SOCK_SEQPACKET | libc::SOCK_CLOEXEC;
            check(libc::socketpair(libc::AF_UNIX, kind, 0, ends.as_mut_ptr()).into())?;
            ends.map(|end| UnixStream::from_raw_fd(end))
        };
        theirs.set_nonblocking(is_nonblocking)?;
        let server = self.clone();
        std::thread::Builder::new().name("dns".to_owned()).spawn(move || {
            let (mut message, mut was_asked) = ([0; LONGEST_MESSAGE], false);
            while let Some(query) = ours.read(&mut message).ok().and_then(|length| Query::parse(&message[..length])) {
                was_asked = true;
                let addresses = server.admit(&query).map(|name| server.hosts.resolve(name)).unwrap_or_default();
                if ours.write_all(&query.reply(&addresses)).is_err() {
                    break;
                }
            }
            // c-ares takes nothing but a real UDP socket, so only the real name server will do for it.
            if !was_asked && server.real.contains(&to.ip()) {
                server.denials.record(Refusal::Datagram(server.hosts.describe(to)));
            }
        })?;
        Ok(theirs.into())
    }

    /// Whether a message may go to the real name server, for a resolver that does not connect first.
    pub fn lets_pass(&self, message: &[u8], to: IpAddr) -> bool {
        Query::parse(message).is_some_and(|query| self.admit(&query).is_some()) && self.real.contains(&to)
    }

    /// The allowed name that the query is about. Any other is noted.
    fn admit(&self, query: &Query) -> Option<&str> {
        let short =
            self.search.iter().filter_map(|domain| query.name.strip_suffix(domain)).min_by_key(|name| name.len());
        let allowed = |wanted: &str| self.hosts.names().find(|name| *name == wanted);
        let found = allowed(&query.name).or_else(|| allowed(short?));
        // A reverse lookup is nothing that a user could allow.
        if found.is_none()
            && !query.name.ends_with(".arpa")
            && let Ok(Host::Name(name)) = short.unwrap_or(&query.name).parse()
        {
            self.denials.record(Refusal::Lookup(name));
        }
        found
    }
}

impl<'a> Query<'a> {
    fn parse(message: &'a [u8]) -> Option<Self> {
        let (mut rest, mut labels) = (message.get(HEADER..)?, Vec::new());
        while let (&length @ 1.., after) = rest.split_first()? {
            let (label, after) = after.split_at_checked(length.into())?;
            labels.push(String::from_utf8_lossy(label).to_ascii_lowercase());
            rest = after;
        }
        let (&[_, high, low, _, _], after) = rest.split_first_chunk()?;
        let bytes = &message[..message.len() - after.len()];
        Some(Self { bytes, name: labels.join("."), kind: u16::from_be_bytes([high, low]) })
    }

    fn reply(&self, addresses: &[IpAddr]) -> Vec<u8> {
        const NAME_IN_QUESTION: [u8; 2] = [0xc0, HEADER as u8];
        const INTERNET_FOR_TEN_SECONDS: [u8; 6] = [0, 1, 0, 0, 0, 10];
        const RESPONSE_WITH_RECURSION: [u8; 2] = [0x81, 0x80];
        /// So many fit in a message with the longest name.
        const MOST_RECORDS: usize = 8;
        let data = addresses.iter().filter_map(|address| match (address, self.kind) {
            (IpAddr::V4(address), A) => Some(address.octets().to_vec()),
            (IpAddr::V6(address), AAAA) => Some(address.octets().to_vec()),
            _ => None,
        });
        let data: Vec<_> = data.take(MOST_RECORDS).collect();
        let code = if addresses.is_empty() { SERVER_FAILURE } else { NO_ERROR };
        let ([high, low], mut reply) = (RESPONSE_WITH_RECURSION, self.bytes.to_vec());
        reply[2..HEADER].copy_from_slice(&[high, low | code, 0, 1, 0, data.len() as u8, 0, 0, 0, 0]);
        for address in data {
            let (kind, length) = (self.kind.to_be_bytes(), [0, address.len() as u8]);
            reply.extend([&NAME_IN_QUESTION[..], &kind, &INTERNET_FOR_TEN_SECONDS, &length, &address].concat());
        }
        reply
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::isolation::{AllowedHost, Moment};

    fn query(name: &str) -> Vec<u8> {
        let labels = name.split('.').flat_map(|label| [&[label.len() as u8], label.as_bytes()].concat());
        [7, 9, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0].into_iter().chain(labels).chain([0, 0, 1, 0, 1]).collect()
    }

    #[test]
    fn an_allowed_name_is_answered_and_any_other_is_noted() {
        // The one name that resolves without a network.
        let hosts = Arc::new(Hosts::new(vec![AllowedHost { host: Host::Name("localhost".into()), port: Some(1) }]));
        let (denials, search) = (Denials::default(), vec![".corp.test".to_owned()]);
        let server = Arc::new(NameServer { hosts: hosts.clone(), search, real: Vec::new(), denials: denials.clone() });
        let mut socket = UnixStream::from(server.connect(([127, 0, 0, 1], PORT).into(), false).unwrap());
        let mut ask = |name| {
            let mut reply = [0; LONGEST_MESSAGE];
            socket.write_all(&query(name)).unwrap();
            let length = socket.read(&mut reply).unwrap();
            reply[..length].to_vec()
        };
        for name in ["LocalHost", "localhost.corp.test"] {
            let reply = ask(name);
            assert!(reply.starts_with(&[7, 9, 0x81, 0x80]) && reply.ends_with(&[0, 4, 127, 0, 0, 1]), "{reply:?}");
        }
        assert!(hosts.allow(([127, 0, 0, 1], 1).into()) && !hosts.allow(([127, 0, 0, 1], 2).into()));
        for name in ["api.test", "api.test.corp.test", "1.0.0.127.in-addr.arpa", "$(x).test"] {
            assert!(ask(name).starts_with(&[7, 9, 0x81, 0x82, 0, 1, 0, 0]));
        }
        assert_eq!(denials.since(Moment::default()).refusals, [Refusal::Lookup("api.test".into())]);
    }

    #[test]
    fn a_query_that_is_cut_short_is_none() {
        let whole = query("api.test");
        assert!((0..whole.len()).all(|length| Query::parse(&whole[..length]).is_none()));
    }
}
