//! Matches addresses against `--allow-net`, whose names we resolve ourselves.

use std::collections::{HashMap, HashSet};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::sandbox::isolation::network::{AllowedHost, Host, destination};

const FRESH_FOR: Duration = Duration::from_secs(10);

pub struct Hosts {
    allowed: Vec<AllowedHost>,
    names: Mutex<HashMap<String, Resolved>>,
}

#[derive(Default)]
struct Resolved {
    at: Option<Instant>,
    latest: Vec<IpAddr>,
    /// The server may keep an address for longer than we do.
    ever: HashSet<IpAddr>,
}

impl Hosts {
    pub fn new(allowed: Vec<AllowedHost>) -> Self {
        Self { allowed, names: Mutex::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.allowed.is_empty()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.allowed.iter().filter_map(|allowed| match &allowed.host {
            Host::Name(name) => Some(name.as_str()),
            _ => None,
        })
    }

    /// By what has been resolved so far.
    pub fn allow(&self, address: SocketAddr) -> bool {
        let mut on_port = self.allowed.iter().filter(|allowed| allowed.port.is_none_or(|port| port == address.port()));
        on_port.any(|allowed| self.is_at(&allowed.host, address.ip()))
    }

    /// The value of `--allow-net` that would open this address.
    pub fn describe(&self, address: SocketAddr) -> AllowedHost {
        let mut hosts = self.allowed.iter().map(|allowed| &allowed.host);
        let named = hosts.find(|host| matches!(host, Host::Name(_)) && self.is_at(host, address.ip()));
        AllowedHost { host: named.cloned().unwrap_or(Host::Address(address.ip())), port: Some(address.port()) }
    }

    /// This may wait for the network.
    pub fn resolve(&self, name: &str) -> Vec<IpAddr> {
        if let Some(known) =
            self.names.lock().get(name).filter(|known| known.at.is_some_and(|at| at.elapsed() < FRESH_FOR))
        {
            return known.latest.clone();
        }
        let found = (name, 0).to_socket_addrs().into_iter().flatten();
        let latest: Vec<_> = found.map(|address| destination(address.ip())).collect();
        let mut names = self.names.lock();
        let known = names.entry(name.to_owned()).or_default();
        known.ever.extend(&latest);
        (known.at, known.latest) = (Some(Instant::now()), latest.clone());
        latest
    }

    fn is_at(&self, host: &Host, address: IpAddr) -> bool {
        match host {
            Host::Localhost => address == Ipv4Addr::LOCALHOST || address == Ipv6Addr::LOCALHOST,
            Host::Address(allowed) => *allowed == address,
            Host::Name(name) => self.names.lock().get(name).is_some_and(|known| known.ever.contains(&address)),
        }
    }
}
