//! Proves a policy by trying to break it, and judging by the effects alone.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};

use super::Unavailable;

/// Two files to create and an address to connect to, all of them ours.
pub struct Probe {
    pub inside: PathBuf,
    pub outside: PathBuf,
    pub listener: SocketAddr,
}

/// `attempt` tries all three under the policy. It fails only if it could not try.
pub fn run(writable: &Path, attempt: impl FnOnce(&Probe) -> io::Result<()>) -> Result<(), Unavailable> {
    let (inside, outside) = (tempfile::tempdir_in(writable)?, tempfile::tempdir()?);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    listener.set_nonblocking(true)?;
    let probe = Probe {
        inside: inside.path().join("probe"),
        outside: outside.path().join("probe"),
        listener: listener.local_addr()?,
    };
    attempt(&probe)?;
    if probe.outside.exists() {
        Err(Unavailable::SelfCheck("a file was written outside scratch"))
    } else if listener.accept().is_ok() {
        Err(Unavailable::SelfCheck("a connection reached a port other than the mock web's"))
    } else if !probe.inside.exists() {
        Err(Unavailable::SelfCheck("no file could be written in scratch"))
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs::write;
    use std::net::TcpStream;

    use super::*;

    #[test]
    fn each_wrong_effect_fails_the_check() {
        let scratch = tempfile::tempdir().unwrap();
        let failure = |attempt: fn(&Probe) -> io::Result<()>| run(scratch.path(), attempt).unwrap_err().to_string();
        assert!(failure(|probe| write(&probe.outside, "")).contains("outside scratch"));
        assert!(failure(|probe| TcpStream::connect(probe.listener).map(drop)).contains("a connection"));
        assert!(failure(|_| Ok(())).contains("no file could be written"));
        assert!(run(scratch.path(), |probe| write(&probe.inside, "")).is_ok());
        assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
    }
}
