//! Each attempt is aimed at a file, a socket or a process that the test made.

mod files;
mod processes;
mod sockets;

use std::net::TcpListener;

use tempfile::{TempDir, tempdir};

use super::*;
use crate::sandbox::isolation::{Moment, Refusal};

struct Setup {
    platform: Platform,
    policy: Policy,
    scratch: TempDir,
    outside: TempDir,
    mock_web: TcpListener,
}

/// One for the oldest ABI that will do, one for the first with scopes, and one for the kernel's own.
fn setups(has_supervisor: bool) -> Vec<Setup> {
    assert!(
        kernel_abi() >= ABI_WITH_TCP && supervisor::is_possible(),
        "this test needs Linux 6.7 or later, with Landlock turned on and no other seccomp listener above it"
    );
    let setup = |cap| {
        let (scratch, mock_web) = (tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
        let port = mock_web.local_addr().unwrap().port();
        let policy = Policy { writable: vec![scratch.path().into()], port, ..Policy::default() };
        let platform = Platform::up_to(cap, has_supervisor).unwrap();
        Setup { platform, policy, scratch, outside: tempdir().unwrap(), mock_web }
    };
    [ABI_WITH_TCP, ABI_WITH_SCOPES, i32::MAX].map(setup).into()
}

fn supervised() -> Vec<Setup> {
    setups(true)
}

fn with_and_without_supervisor() -> impl Iterator<Item = Setup> {
    [true, false].into_iter().flat_map(setups)
}

impl Setup {
    /// Returns what was refused.
    fn inside(&self, work: impl FnOnce() + Send) -> Vec<Refusal> {
        let before = self.policy.denials.now();
        self.platform.confined(&self.policy, work).unwrap();
        self.policy.denials.since(before).refusals
    }
}

fn refused<T>(result: io::Result<T>) -> bool {
    result.is_err_and(|error| error.raw_os_error() == Some(libc::EACCES))
}

#[test]
fn an_old_kernel_is_unavailable() {
    assert!(matches!(Platform::up_to(0, true), Err(Unavailable::NoLandlock)));
    assert!(matches!(Platform::up_to(3, true), Err(Unavailable::OldLandlock(3))));
}

#[test]
fn the_self_check_passes_with_loopback_allowed_and_leaves_no_record() {
    for mut setup in with_and_without_supervisor() {
        setup.policy.allowed.push("localhost".parse().unwrap());
        let attempt = |probe: &Probe| setup.platform.attempt(&setup.policy, probe);
        crate::sandbox::isolation::self_check::run(setup.scratch.path(), attempt).unwrap();
        assert_eq!(setup.policy.denials.since(Moment::default()).refusals, []);
    }
}

#[test]
fn under_another_supervisor_there_is_none_and_the_caveats_say_so() {
    for setup in supervised() {
        assert_eq!(setup.platform.caveats(), [""; 0]);
        setup.inside(|| assert!(Platform::detect().unwrap().caveats()[0].contains("can make no connection")));
    }
}

#[test]
fn without_its_supervisor_a_server_can_read_but_not_connect() {
    for setup in supervised() {
        let (filters, address) = (setup.platform.filters.clone(), setup.mock_web.local_addr().unwrap());
        let orphan = move || {
            filters.fixed.iter().for_each(|filter| seccompiler::apply_filter(filter).unwrap());
            // With no listener the kernel acts as it does once the listener is closed.
            seccompiler::apply_filter(filters.supervised.as_ref().unwrap()).unwrap();
            (File::open("/dev/null").is_ok(), TcpStream::connect(address).unwrap_err().raw_os_error())
        };
        assert_eq!(std::thread::spawn(orphan).join().unwrap(), (true, Some(libc::ENOSYS)));
    }
}
