//! Tells the sockets that the server listens on from the user's, by the kernel's tables.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::{IpAddr, SocketAddr};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

const LISTENING: &str = "0A";

/// By inode. A name would not do: a server that finds its address taken often connects to whoever has it.
#[derive(Default)]
pub struct OwnSockets(HashSet<u64>);

impl OwnSockets {
    pub fn add(&mut self, descriptor: &Path) {
        self.0.extend(fs::metadata(descriptor).map(|socket| socket.ino()));
    }

    pub fn listens_on(&self, address: SocketAddr) -> bool {
        if self.0.is_empty() || !address.ip().is_loopback() {
            return false;
        }
        // The tables begin with the listeners.
        let tables = ["/proc/net/tcp", "/proc/net/tcp6"];
        let listeners = tables.into_iter().flat_map(|table| rows(table).map_while(|row| tcp_listener(&row)));
        let takes_it = |local: SocketAddr| {
            let is_any = local.ip().is_unspecified() && (local.is_ipv6() || address.is_ipv4());
            local.port() == address.port() && (is_any || local.ip() == address.ip())
        };
        self.are_all_own(listeners.filter(|(local, _)| takes_it(*local)).map(|(_, inode)| inode)) == Some(true)
    }

    /// `name` has `@` for each zero byte, as the table has. `None` if nobody has it.
    pub fn has_abstract(&self, name: &str) -> Option<bool> {
        let holders = rows("/proc/net/unix").filter_map(|row| {
            let mut columns = row.strip_suffix(name)?.strip_suffix(' ')?.split_whitespace();
            // Accepted connections, in state 3, are listed under the listener's name.
            let (state, inode) = (columns.nth(5)?, columns.next()?.parse().ok()?);
            (columns.next().is_none() && (state != "03" || self.0.contains(&inode)) && inode != 0).then_some(inode)
        });
        self.are_all_own(holders)
    }

    fn are_all_own(&self, inodes: impl Iterator<Item = u64>) -> Option<bool> {
        let mut inodes = inodes.peekable();
        inodes.peek().is_some().then(|| inodes.all(|inode| self.0.contains(&inode)))
    }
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
