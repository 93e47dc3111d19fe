//! Tells the sockets that the server listens on from the user's, by the kernel's tables.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::{IpAddr, SocketAddr};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const LISTENING: &str = "0A";

/// By inode. A name would not do: a server that finds its address taken often connects to whoever has it.
#[derive(Default)]
pub struct OwnSockets {
    abstracts: HashSet<u64>,
    /// Each with the descriptor that listened.
    listeners: HashMap<u64, PathBuf>,
    /// Reading the tables takes milliseconds, so an answer stands while that listener is open.
    reached: HashMap<SocketAddr, u64>,
}

impl OwnSockets {
    pub fn add_abstract(&mut self, descriptor: &Path) {
        self.abstracts.extend(inode(descriptor));
    }

    pub fn add_listener(&mut self, descriptor: PathBuf) {
        self.listeners.extend(inode(&descriptor).map(|inode| (inode, descriptor)));
    }

    pub fn listens_on(&mut self, address: SocketAddr) -> bool {
        if self.listeners.is_empty() || !address.ip().is_loopback() {
            return false;
        }
        let is_open = |known: &u64| self.listeners.get(known).and_then(|descriptor| inode(descriptor)) == Some(*known);
        if self.reached.get(&address).is_some_and(is_open) {
            return true;
        }
        // The tables begin with the listeners.
        let tables = ["/proc/net/tcp", "/proc/net/tcp6"];
        let listeners = tables.into_iter().flat_map(|table| rows(table).map_while(|row| tcp_listener(&row)));
        let takes_it = |local: SocketAddr| {
            let is_any = local.ip().is_unspecified() && (local.is_ipv6() || address.is_ipv4());
            local.port() == address.port() && (is_any || local.ip() == address.ip())
        };
        let takers: Vec<_> = listeners.filter(|(local, _)| takes_it(*local)).map(|(_, inode)| inode).collect();
        let are_all_own = takers.iter().all(|inode| self.listeners.contains_key(inode));
        let own = if are_all_own { takers.first() } else { None };
        self.reached.extend(own.map(|inode| (address, *inode)));
        own.is_some()
    }

    /// `name` has `@` for each zero byte, as the table has. `None` if nobody has it.
    pub fn has_abstract(&self, name: &str) -> Option<bool> {
        let holders = rows("/proc/net/unix").filter_map(|row| {
            let mut columns = row.strip_suffix(name)?.strip_suffix(' ')?.split_whitespace();
            // Accepted connections, in state 3, are listed under the listener's name.
            let (state, inode) = (columns.nth(5)?, columns.next()?.parse().ok()?);
            (columns.next().is_none() && (state != "03" || self.abstracts.contains(&inode)) && inode != 0)
                .then_some(inode)
        });
        holders.map(|inode| self.abstracts.contains(&inode)).reduce(|all, this| all && this)
    }
}

fn inode(descriptor: &Path) -> Option<u64> {
    fs::metadata(descriptor).ok().map(|socket| socket.ino())
}

fn rows(table: &str) -> impl Iterator<Item = String> + use<> {
    let lines = File::open(table).into_iter().flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok));
    lines.skip(1).map(|line| String::from_utf8_lossy(&line).into_owned())
}

fn tcp_listener(row: &str) -> Option<(SocketAddr, u64)> {
    let columns: Vec<_> = row.split_whitespace().collect();
    let [_, local, _, LISTENING, _, _, _, _, _, inode, ..] = columns[..] else { return None };
    let (host, port) = local.split_once(':')?;
    // The address is printed as 32-bit words in the machine's order.
    let word = |start| Some(u32::from_str_radix(host.get(start..start + 8)?, 16).ok()?.to_ne_bytes());
    let bytes = (0..host.len()).step_by(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    let host = match <[u8; 4]>::try_from(&bytes[..]) {
        Ok(v4) => IpAddr::from(v4),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?).to_canonical(),
    };
    Some((SocketAddr::new(host, u16::from_str_radix(port, 16).ok()?), inode.parse().ok()?))
}
