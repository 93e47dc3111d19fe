//! One thing that the sandbox refused, in the words of the advice, and which of several is to blame.

use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use super::network::{AllowedHost, Host};
use super::{Denial, denial};
use crate::util::text::excerpt;

const LONGEST_PATH: usize = 300;
/// Where the C library asks for users and hosts, or logs, and carries on without an answer.
const SYSTEM_SOCKETS: [&str; 7] = ["nscd", "systemd", "avahi", "sss", "dbus", "/dev/log", "syslog"];

#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux tells what it refused"))]
pub enum Refusal {
    Connection(AllowedHost),
    Datagram(AllowedHost),
    Lookup(String),
    /// A Unix socket's path, or `@` and its abstract name.
    Socket(String),
    Write(PathBuf),
    /// Another process, which it tried to signal or to slow down.
    Process,
    SystemV,
}

impl Refusal {
    pub fn kind(&self) -> Denial {
        match self {
            Self::Connection(_) | Self::Datagram(_) | Self::Lookup(_) | Self::Socket(_) => Denial::Network,
            Self::Write(_) | Self::Process | Self::SystemV => Denial::Access,
        }
    }

    /// Whether programs usually carry on without it.
    pub fn is_incidental(&self) -> bool {
        match self {
            Self::Write(path) => is_dispensable(path),
            Self::Socket(name) => SYSTEM_SOCKETS.iter().any(|part| name.contains(part)),
            _ => false,
        }
    }

    /// What the server does, and what the user can do about it.
    pub fn advice(&self) -> String {
        let allow = |host: &str| format!("pass --allow-net {}", shell_words::quote(host));
        let remedy = match self {
            Self::Connection(host) | Self::Datagram(host) => allow(&host.to_string()),
            Self::Lookup(name) => allow(name),
            Self::Socket(_) => "have it use a TCP port with --allow-net, or pass --no-sandbox".to_owned(),
            Self::Write(_) => "give it a path in its project, or pass --no-sandbox if that may be changed".to_owned(),
            Self::Process | Self::SystemV => "only --no-sandbox allows that".to_owned(),
        };
        format!("{self}; {remedy}")
    }

    /// The likeliest cause of a failure that the server put in these words. `refusals` has the latest last.
    pub fn blame<'a>(refusals: &'a [Self], words: &str) -> Option<&'a Self> {
        let kind = denial(words);
        let rank = |refusal: &&Self| {
            // A client tries both loopbacks for `localhost`, and services more often listen on IPv4.
            let is_v6 = matches!(refusal, Self::Connection(AllowedHost { host: Host::Address(IpAddr::V6(_)), .. }));
            (refusal.is_named_in(words), kind == Some(refusal.kind()), !is_v6)
        };
        refusals.iter().filter(|refusal| !refusal.is_incidental() || refusal.is_named_in(words)).max_by_key(rank)
    }

    fn is_named_in(&self, words: &str) -> bool {
        match self {
            Self::Connection(host) | Self::Datagram(host) => words.contains(&host.to_string()),
            Self::Lookup(name) | Self::Socket(name) => words.contains(name),
            Self::Write(path) => words.contains(&*path.to_string_lossy()),
            Self::Process | Self::SystemV => false,
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Connection(host) => write!(out, "it connects to {host}"),
            Self::Datagram(host) => write!(out, "it sends UDP to {host}"),
            Self::Lookup(name) => write!(out, "it looks up {name}"),
            Self::Socket(name) => write!(out, "it connects to the Unix socket {}", excerpt(name, LONGEST_PATH)),
            Self::Write(path) => {
                write!(out, "it writes {}, outside its project", excerpt(&path.to_string_lossy(), LONGEST_PATH))
            }
            Self::Process => out.write_str("it acts on a process that it did not start"),
            Self::SystemV => out.write_str("it uses System V IPC"),
        }
    }
}

fn is_dispensable(path: &Path) -> bool {
    let is_cache = |part: &std::ffi::OsStr| {
        let part = part.to_string_lossy().to_ascii_lowercase();
        ["__pycache__", ".npm", "_logs"].contains(&&*part) || part.ends_with("cache") || part.starts_with("hsperfdata_")
    };
    let is_system = ["/proc", "/sys", "/dev/tty"].iter().any(|folder| path.starts_with(folder));
    is_system || path.iter().any(is_cache) || path.extension().is_some_and(|extension| extension == "pyc")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn connection(host: &str) -> Refusal {
        Refusal::Connection(host.parse().unwrap())
    }

    #[test]
    fn the_advice_can_be_pasted() {
        assert_eq!(
            connection("127.0.0.1:6379").advice(),
            "it connects to 127.0.0.1:6379; pass --allow-net 127.0.0.1:6379"
        );
        assert_eq!(connection("[::1]:6379").advice(), "it connects to [::1]:6379; pass --allow-net '[::1]:6379'");
    }

    #[test]
    fn what_is_incidental_is_blamed_only_when_the_server_names_it() {
        let (data, cache) = (Refusal::Write("/srv/x.json".into()), Refusal::Write("/home/a/.cache/x".into()));
        let compiled = Refusal::Write("/lib/__pycache__/a.pyc.1".into());
        let all = [data.clone(), compiled, Refusal::Socket("/run/nscd/socket".into()), cache.clone()];
        assert_eq!(Refusal::blame(&all, "Permission denied"), Some(&data));
        assert_eq!(Refusal::blame(&all[1..], "no such note"), None);
        assert_eq!(Refusal::blame(&all, "cannot open /home/a/.cache/x"), Some(&cache));
    }

    #[test]
    fn the_servers_words_choose_among_refusals_and_else_the_latest_is_blamed() {
        let all = [Refusal::Write("/srv/log".into()), connection("127.0.0.1:1"), connection("[::1]:1")];
        assert_eq!(Refusal::blame(&all, "sorry"), Some(&all[1]));
        assert_eq!(Refusal::blame(&all, "read-only file system"), Some(&all[0]));
    }
}
