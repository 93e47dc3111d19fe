//! Containment on Linux: Landlock for files and signals, and seccomp with a supervisor for what it leaves open.

mod kernel;
mod supervisor;
mod syscalls;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io;
use std::net::TcpStream;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    Scope, path_beneath_rules,
};
use tokio::process::Command;

use self::kernel::{ABI_WITH_DEVICES, ABI_WITH_SCOPES, ABI_WITH_TCP, ABI_WITH_UNIX_PATHS, HARMLESS_DEVICES, check};
use super::self_check::Probe;
use super::{Policy, Unavailable};
use syscalls::Filters;

#[derive(Clone)]
pub struct Platform {
    abi: i32,
    filters: Arc<Filters>,
}

impl Platform {
    pub fn detect() -> Result<Self, Unavailable> {
        let cap = std::env::var("MCP_AUDIT_LANDLOCK_ABI").ok().and_then(|text| text.trim().parse().ok());
        Self::up_to(cap.unwrap_or(i32::MAX), supervisor::is_possible())
    }

    fn up_to(cap: i32, has_supervisor: bool) -> Result<Self, Unavailable> {
        match kernel_abi().min(cap).min(ABI_WITH_UNIX_PATHS) {
            ..=0 => Err(Unavailable::NoLandlock),
            abi @ ..ABI_WITH_TCP => Err(Unavailable::OldLandlock(abi)),
            abi => {
                let filters = syscalls::filters(abi, has_supervisor).map_err(io::Error::other)?;
                Ok(Self { abi, filters: filters.into() })
            }
        }
    }

    pub fn command(&self, policy: &Policy, program: &str) -> io::Result<Command> {
        let confine = self.confinement(policy)?;
        let mut command = Command::new(program);
        // SAFETY: `confine` makes system calls only, and neither allocates nor locks.
        unsafe { command.pre_exec(confine) };
        Ok(command)
    }

    /// Every restriction binds only the thread that asks for it, so a throw-away thread stands in for the server.
    pub fn attempt(&self, policy: &Policy, probe: &Probe) -> io::Result<()> {
        self.confined(&policy.for_self_check(), || {
            File::create(&probe.inside).ok();
            File::create(&probe.outside).ok();
            TcpStream::connect_timeout(&probe.listener, Duration::from_secs(1)).ok();
        })
    }

    pub fn caveats(&self) -> Vec<String> {
        if self.filters.supervised.is_some() {
            return Vec::new();
        }
        let blind = "This system does not let the sandbox inspect system calls, so the server can make no connection, \
                     even with --allow-net, and chmod does nothing.";
        let gaps = [(ABI_WITH_SCOPES, "signals to other processes"), (ABI_WITH_DEVICES, "ioctl calls on devices")];
        let open = gaps.iter().filter(|(since, _)| self.abi < *since);
        let open = open.map(|(_, what)| format!("This kernel's Landlock (ABI {}) does not stop {what}.", self.abi));
        std::iter::once(blind.to_owned()).chain(open).collect()
    }

    fn confined<T: Send>(&self, policy: &Policy, work: impl FnOnce() -> T + Send) -> io::Result<T> {
        let confine = self.confinement(policy)?;
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().spawn_scoped(scope, || confine().map(|()| work()))?;
            thread.join().map_err(|_| io::Error::other("the confined thread panicked"))?
        })
    }

    /// Does all the allocating now, and returns a step that is safe between fork and exec.
    /// Rules hold on to folders, not names, so each launch needs its own: a folder may be new since the last.
    fn confinement(&self, policy: &Policy) -> io::Result<impl Fn() -> io::Result<()> + Send + Sync + use<>> {
        let ruleset = self.ruleset(policy).map_err(io::Error::other)?.ok_or(io::ErrorKind::Unsupported)?;
        let filters = self.filters.clone();
        let handover = filters.supervised.as_ref().map(|_| supervisor::start(policy)).transpose()?;
        Ok(move || {
            // SAFETY: both calls take plain integers.
            unsafe {
                check(libc::syscall(libc::SYS_prctl, libc::PR_SET_NO_NEW_PRIVS, 1_usize, 0_usize, 0_usize, 0_usize))?;
                check(libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0))?;
            }
            drop_capabilities()?;
            for filter in &filters.fixed {
                seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())?;
            }
            handover.as_ref().zip(filters.supervised.as_ref()).map_or(Ok(()), |(to, filter)| to.submit(filter))
        })
    }

    fn ruleset(&self, policy: &Policy) -> Result<Option<OwnedFd>, RulesetError> {
        let abi = ABI::from(self.abi);
        let writing = AccessFs::from_write(abi);
        let mut ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(writing)?;
        // Landlock knows ports but not hosts, so any port that it opened would be open on every host.
        if self.filters.supervised.is_none() {
            ruleset = ruleset.handle_access(AccessNet::ConnectTcp)?;
        }
        if self.abi >= ABI_WITH_SCOPES {
            ruleset = ruleset.scope(Scope::from_all(ABI::V6))?;
        }
        // A device node made in scratch would be a way to write a disk.
        let in_folders = writing & !(AccessFs::MakeBlock | AccessFs::MakeChar);
        let on_devices = writing & (AccessFs::WriteFile | AccessFs::Truncate);
        let ruleset = ruleset
            .create()?
            .add_rules(path_beneath_rules(&policy.writable, in_folders))?
            .add_rules(path_beneath_rules(HARMLESS_DEVICES, on_devices))?;
        Ok(ruleset.into())
    }
}

/// Negative without Landlock.
fn kernel_abi() -> i32 {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the kernel reads no attributes.
    let abi = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0_usize, ASK_VERSION) };
    i32::try_from(abi).unwrap_or(0)
}

/// Leaves root its reach over files, which Landlock bounds, and its low ports.
/// With `no_new_privs` set, exec does not bring the rest back.
fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    const DAC_OVERRIDE: u32 = 1 << 1;
    const NET_BIND_SERVICE: u32 = 1 << 10;
    let mut header = [VERSION_3, 0];
    // Effective, permitted and inheritable, for the low and the high 32 capabilities.
    let mut sets = [[0_u32; 3]; 2];
    // SAFETY: the arrays have the layout of the kernel's header and data, and outlive the calls.
    unsafe {
        check(libc::syscall(libc::SYS_capget, header.as_mut_ptr(), sets.as_mut_ptr()))?;
        let kept = [sets[0].map(|set| set & (DAC_OVERRIDE | NET_BIND_SERVICE)), [0; 3]];
        if kept == sets { Ok(()) } else { check(libc::syscall(libc::SYS_capset, header.as_mut_ptr(), kept.as_ptr())) }
    }
}
