//! The hosts that `--allow-net` opens to a sandboxed server.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::str::FromStr;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AllowedHost {
    pub(super) host: Host,
    /// `None` for every port.
    pub(super) port: Option<u16>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Host {
    /// Both 127.0.0.1 and ::1.
    Localhost,
    Address(IpAddr),
    /// In lower case and in ASCII, as DNS has it.
    Name(String),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadHost {
    #[error("give HOST or HOST:PORT, not a URL, a path or a range")]
    NotAHost,
    #[error("an IPv6 address goes in brackets, as in [::1]:5432")]
    Brackets,
    #[error("the port must be a number from 1 to 65535")]
    Port,
    #[error("give one host's name or address, as in localhost:5432 or api.example.com")]
    Name,
}

impl FromStr for AllowedHost {
    type Err = BadHost;

    fn from_str(text: &str) -> Result<Self, BadHost> {
        let text = text.trim();
        if text.contains(['/', '@']) {
            return Err(BadHost::NotAHost);
        }
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if !text.ends_with(']') => (host, Some(port)),
            _ => (text, None),
        };
        let host = host.parse()?;
        let port = port.map(|port| port.parse().ok().filter(|port| *port != 0).ok_or(BadHost::Port)).transpose()?;
        Ok(Self { host, port })
    }
}

impl FromStr for Host {
    type Err = BadHost;

    fn from_str(text: &str) -> Result<Self, BadHost> {
        let address = match text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            Some(inner) => Some(IpAddr::V6(inner.parse::<Ipv6Addr>().map_err(|_| BadHost::Name)?)),
            None if text.contains(':') => return Err(BadHost::Brackets),
            None => text.parse().ok(),
        };
        if let Some(address) = address {
            return Ok(Self::Address(destination(address)));
        }
        // A URL's parser takes `6379` and `1.2` for addresses, which nobody means here.
        match url::Host::parse(text.strip_suffix('.').unwrap_or(text)) {
            Ok(url::Host::Domain(name)) if name == "localhost" => Ok(Self::Localhost),
            Ok(url::Host::Domain(name)) if is_name(&name) => Ok(Self::Name(name)),
            _ => Err(BadHost::Name),
        }
    }
}

impl fmt::Display for AllowedHost {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.host {
            Host::Localhost => out.write_str("localhost"),
            Host::Address(IpAddr::V6(address)) => write!(out, "[{address}]"),
            Host::Address(address) => write!(out, "{address}"),
            Host::Name(name) => out.write_str(name),
        }?;
        self.port.map_or(Ok(()), |port| write!(out, ":{port}"))
    }
}

fn is_name(text: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    text.split('.').all(|label| !label.is_empty() && !label.starts_with('-') && label.bytes().all(is_plain))
}

/// Where a connection to this address ends up: 0.0.0.0 is loopback, and ::ffff:a.b.c.d is IPv4.
pub fn destination(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V4(any) if any.is_unspecified() => std::net::Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(any) if any.is_unspecified() => Ipv6Addr::LOCALHOST.into(),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_are_read_in_one_spelling() {
        for (given, read) in [
            ("LocalHost:5432", "localhost:5432"),
            ("API.Example.com.", "api.example.com"),
            ("bücher.example:443", "xn--bcher-kva.example:443"),
            ("test_db", "test_db"),
            ("10.0.0.7:80", "10.0.0.7:80"),
            ("0.0.0.0:80", "127.0.0.1:80"),
            ("[::1]", "[::1]"),
            ("[0:0::1]:6379", "[::1]:6379"),
            ("[::ffff:10.0.0.7]:1", "10.0.0.7:1"),
        ] {
            assert_eq!(given.parse::<AllowedHost>().unwrap().to_string(), read);
        }
    }

    #[test]
    fn each_mistake_is_named() {
        for (mistake, values) in [
            (BadHost::NotAHost, &["https://example.com", "10.0.0.0/8", "/run/db.sock", "me@db"][..]),
            (BadHost::Brackets, &["::1", "::1:6379", "[::1"]),
            (BadHost::Port, &["db:", "db:0", "db:65536", "db:http"]),
            (BadHost::Name, &["", ":80", "6379", "1.2.3", "300.1.1.1", "*", "*.example.com", "a,b", "a b", "[db]"]),
        ] {
            for value in values {
                assert_eq!(value.parse::<AllowedHost>().as_ref(), Err(&mistake), "{value}");
            }
        }
    }
}
